// Plain JavaScript with no dependencies, because it runs before any are installed.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';

process.chdir(path.dirname(import.meta.dirname));
const [task, ...args] = process.argv.slice(2);

async function run(command, commandArgs) {
  const child = spawn(command, commandArgs, { stdio: 'inherit' });
  const code = await new Promise((resolve) => child.on('close', resolve));
  if (code !== 0) process.exit(code ?? 1);
}

async function installPackages() {
  const stamp = 'node_modules/.fairlead-lock-hash';
  const wanted = createHash('sha256').update(readFileSync('package-lock.json')).digest('hex');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return;
  console.log('Installing npm packages ...');
  await run('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund']);
  writeFileSync(stamp, wanted);
}

await installPackages();
if (task === 'unit') {
  await run(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', '--project=unit', ...args]);
} else if (task !== 'install') {
  await import('./build.js');
  const { tsImport } = await import('tsx/esm/api');
  const { runTask } = await tsImport('../lab/tasks.ts', import.meta.url);
  process.exit(await runTask(task, args));
}
