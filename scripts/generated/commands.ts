// The reference of commands and flags, from the program's own definitions.
import type { Command, Option } from 'commander';
import { code, page, plain, table } from './markdown.ts';

function flagRow(option: Option): string[] {
  const { flags, description, argChoices, mandatory, defaultValueDescription } = option;
  const value: unknown = defaultValueDescription ?? option.defaultValue;
  const text = typeof value === 'string' ? value : value === undefined ? '' : JSON.stringify(value);
  const choices = argChoices ? ` (${argChoices.map(code).join(', ')})` : '';
  return [code(flags), mandatory ? 'required' : text && code(text), plain(description) + choices];
}

function leavesOf(command: Command, path: string): [string, Command][] {
  if (command.commands.length === 0) return [[path, command]];
  return command.commands.flatMap((each) => leavesOf(each, `${path} ${each.name()}`));
}

/** A flag that several commands have is described once. */
export function commandReference(program: Command): string {
  const firstWith = new Map<string, string>();
  const blocks = leavesOf(program, program.name()).flatMap(([path, command]) => {
    const own: string[][] = [];
    const shared = new Map<string, string[]>();
    for (const option of command.options.filter(({ hidden }) => !hidden)) {
      const row = flagRow(option);
      const first = firstWith.get(row.join());
      if (first) shared.set(first, [...(shared.get(first) ?? []), code(option.long ?? '')]);
      else {
        firstWith.set(row.join(), path);
        own.push(row);
      }
    }
    return [
      `## ${path}`,
      `${code(`${path} ${command.usage()}`)}: ${plain(command.description())}`,
      table(
        ['Argument', 'Meaning'],
        command.registeredArguments.map((each) => [code(each.name()), plain(each.description)]),
      ),
      table(['Flag', 'Default', 'Meaning'], own),
      ...Array.from(
        shared,
        ([other, flags]) =>
          `As for [${other}](#${other.replaceAll(' ', '-')}): ${flags.join(', ')}.`,
      ),
    ];
  });
  return page('Commands and flags', blocks);
}
