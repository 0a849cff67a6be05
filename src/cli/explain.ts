import type { Command } from 'commander';
import { UsageError } from '../kube/errors.ts';
import type { Hop, Subject } from '../targets/provider.ts';
import { clusterCommand, outputOption, type ClusterFlags } from './flags.ts';
import { print, printJson } from './output.ts';
import { addProviderFlags, loadProviders } from './providers/select.ts';
import { openReader } from './reader.ts';

interface ExplainFlags extends ClusterFlags {
  namespace?: string;
  from?: string;
  output?: 'json';
}

const spellings: [Subject['kind'], RegExp][] = [
  ['Service', /^(svc|services?)$/],
  ['TargetGroupBinding', /^(tgb|targetgroupbindings?)$/],
  ['Ingress', /^(ing|ingress(es)?)$/],
  ['Gateway', /^(gtw|gateways?)$/],
  ['HetznerCluster', /^(hccl|hetznerclusters?)$/],
];

function firstBroken(hop: Hop): Hop | undefined {
  return hop.children?.map(firstBroken).find(Boolean) ?? (hop.state === 'broken' ? hop : undefined);
}

function lines(hop: Hop): string[] {
  const own = [`[${hop.state}] ${hop.title}`, hop.cause, hop.remedy].filter(Boolean).join(': ');
  return [own, ...(hop.children ?? []).flatMap(lines).map((line) => `  ${line}`)];
}

export function explainCommand(): Command {
  const command = clusterCommand('explain', 'Show why something is or is not reachable.', [
    'fairlead explain service/web -n shop',
  ])
    .argument('<kind/name>', 'a Service, TargetGroupBinding, Ingress, Gateway or HetznerCluster')
    .option('-n, --namespace <name>', "else the context's")
    .option('--from <address>', 'the client whose path is wanted')
    .addOption(outputOption('json'));
  return addProviderFlags(command, { required: false }).action(
    async (target: string, flags: ExplainFlags) => {
      const [spelled = '', name] = target.split('/');
      const kind = spellings.find(([, pattern]) => pattern.test(spelled.toLowerCase()))?.[0];
      if (!kind || !name) throw new UsageError(`cannot explain "${target}"; write service/NAME`);
      const reader = await openReader(flags);
      const namespace = flags.namespace ?? reader.namespace;
      for (const [provider, each] of await loadProviders(command)) {
        const path = await each.explain(reader, { kind, namespace, name, from: flags.from });
        if (!path) continue;
        const broken = firstBroken(path);
        if (flags.output === 'json') printJson({ provider, broken, path });
        else print(lines(path).join('\n'));
        if (broken) process.exitCode = 1;
        return;
      }
      throw new UsageError(`Fairlead serves no ${kind} "${name}" in namespace ${namespace}`);
    },
  );
}
