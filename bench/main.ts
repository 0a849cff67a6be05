// Runs the named benchmarks, or all of them, and prints their figures.
import { cpus } from 'node:os';
import { formatTable } from '../src/cli/output.ts';

interface Benchmark {
  measure: () => Promise<{ work: string; result: string }[]>;
}

const known = ['metal', 'aws'];
const named = known.filter((name) => process.argv.includes(name));

console.log(`Node.js ${process.version}, ${cpus().length} cores (${cpus()[0]?.model ?? ''})`);
for (const name of named.length > 0 ? named : known) {
  const { measure } = (await import(`./${name}.ts`)) as Benchmark;
  const rows = (await measure()).map(({ work, result }) => [work, result]);
  console.log(`\n${name}\n${formatTable(rows)}`);
}
process.exit();
