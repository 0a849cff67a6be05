import type { Command } from 'commander';
import { clusterCommand, outputOption, type ClusterFlags } from './flags.ts';
import { formatTable, print, printJson } from './output.ts';
import { addProviderFlags, loadProviders } from './providers/select.ts';
import { openReader } from './reader.ts';

export function planCommand(): Command {
  const command = clusterCommand('plan', 'Show what the controller would change. Only reads.', [
    'fairlead plan --provider metal --cluster-name prod',
  ]).addOption(outputOption('json'));
  return addProviderFlags(command, { required: true }).action(
    async (flags: ClusterFlags & { output?: 'json' }) => {
      const reader = await openReader(flags);
      const changes = [];
      for (const [provider, each] of await loadProviders(command)) {
        for (const change of await each.plan(reader)) changes.push({ provider, ...change });
      }
      const rows = changes.map(({ action, object, what, reason }) => [
        action,
        object,
        what,
        reason,
      ]);
      if (flags.output === 'json') printJson({ changes });
      else print(rows.length > 0 ? formatTable(rows) : 'No changes.');
      if (changes.some(({ action }) => action === 'blocked')) process.exitCode = 1;
    },
  );
}
