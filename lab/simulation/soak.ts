import { randomInt } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { projectRoot } from '../paths.ts';
import { search } from './run.ts';
import { worlds } from './worlds.ts';

function wholeNumber(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Write a whole number.');
}

const command = new Command('npm run soak --')
  .description('Drive the reconcilers through random edits and faults, in memory.')
  .addArgument(new Argument('[worlds...]', 'all when none is named').choices(Object.keys(worlds)))
  .option('--steps <count>', 'steps in each world', wholeNumber, 1_000_000)
  .option('--seed <number>', 'repeats an earlier soak; else random', wholeNumber)
  .parse();
const { steps, seed = randomInt(2 ** 31) } = command.opts<{ steps: number; seed?: number }>();

console.log(`Seed ${seed}`);
for (const [name, makeWorld] of Object.entries(worlds)) {
  if (command.args.length > 0 && !command.args.includes(name)) continue;
  const started = performance.now();
  const found = await search(makeWorld, { seed, steps, shrinkMs: 30_000 });
  const seconds = Math.round((performance.now() - started) / 1000);
  const verdict = found.failure?.violation ?? 'every invariant held';
  console.log(`${name}: ${found.steps} steps in ${found.runs} runs, ${seconds} s: ${verdict}`);
  if (!found.failure) continue;
  const file = path.join(projectRoot, '.lab', `soak-${name}.txt`);
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(
    file,
    [JSON.stringify(found.failure.script), ...found.failure.story(), ''].join('\n'),
  );
  console.log(`  The shortest failing run that was found is told in ${file}`);
  process.exitCode = 1;
}
