import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { projectRoot } from '../paths.ts';
import { run } from '../process.ts';

interface Locked {
  version: string;
  integrity?: string;
}

function cachedFile(cache: string, integrity: string): string {
  const [algorithm = '', digest = ''] = integrity.split('-');
  const hex = Buffer.from(digest, 'base64').toString('hex');
  const parts = [hex.slice(0, 2), hex.slice(2, 4), hex.slice(4)];
  return path.join(cache, '_cacache/content-v2', algorithm, ...parts);
}

/** The scenario that installs from git has no network, so npm's cache must hold every dependency. */
export async function fillPackageCache(report: (line: string) => void): Promise<void> {
  const cache = process.env.npm_config_cache ?? (await run(['npm', 'config', 'get', 'cache']));
  const lock = JSON.parse(readFileSync(path.join(projectRoot, 'package-lock.json'), 'utf8')) as {
    packages: Record<string, Locked>;
  };
  const missing = Object.entries(lock.packages).flatMap(([folder, { version, integrity }]) =>
    integrity &&
    existsSync(path.join(projectRoot, folder)) &&
    !existsSync(cachedFile(cache.trim(), integrity))
      ? `${folder.split('node_modules/').at(-1) ?? ''}@${version}`
      : [],
  );
  if (missing.length === 0) return;
  report(`Adding ${missing.length} packages to npm's cache ...`);
  await run(['npm', 'cache', 'add', ...missing]).catch(() => {
    report('That failed, so the scenario that installs from git will too.');
  });
}
