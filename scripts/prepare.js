// Builds the executable for `npm pack`, and for an install from a git URL.
import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import path from 'node:path';

/**
 * With `--global` and a git URL, npm links its temporary clone into the global folder in place of
 * installing the clone's dependencies, and later unpacks the package through that link.
 */
function removeLinkToClone() {
  const { _PACOTE_NO_PREPARE_: inClone, npm_config_global_prefix: prefix } = process.env;
  if (!inClone || !prefix) return;
  const link = path.join(prefix, 'lib/node_modules/fairlead');
  if (!lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink()) return;
  if (realpathSync(link) !== realpathSync('.')) return;
  unlinkSync(link);
  mkdirSync(link);
}

if (!existsSync('node_modules/esbuild')) {
  const flags = ['--global=false', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  execFileSync('npm', ['ci', `--prefix=${process.cwd()}`, ...flags], { stdio: 'inherit' });
}
await import('./build.js');
removeLinkToClone();
