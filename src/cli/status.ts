import type { Command } from 'commander';
import type { StatusSection } from '../targets/provider.ts';
import { clusterCommand, outputOption, type ClusterFlags } from './flags.ts';
import { formatTable, print, printJson } from './output.ts';
import { addProviderFlags, loadProviders } from './providers/select.ts';
import { openReader } from './reader.ts';

function formatSection({ title, rows }: StatusSection): string {
  const cells = rows.map((row) =>
    Object.values(row).map((cell) =>
      typeof cell === 'object' ? `${cell.used}/${cell.total}` : String(cell),
    ),
  );
  return `${title}\n${formatTable([Object.keys(rows[0] ?? {}), ...cells])}`;
}

export function statusCommand(): Command {
  const command = clusterCommand('status', 'Show the state of everything on one screen.', [
    'fairlead status',
  ]).addOption(outputOption('json'));
  return addProviderFlags(command, { required: false }).action(
    async (flags: ClusterFlags & { output?: 'json' }) => {
      const reader = await openReader(flags);
      const sections: StatusSection[] = [];
      for (const provider of (await loadProviders(command)).values()) {
        sections.push(...(await provider.status(reader)));
      }
      if (flags.output === 'json') printJson({ sections });
      else print(sections.map(formatSection).join('\n\n'));
    },
  );
}
