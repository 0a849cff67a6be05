import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterEach, beforeEach, expect, it } from 'vitest';
import { run } from '../process.ts';
import { providePrograms } from './provide.ts';

const sha256 = (content) => createHash('sha256').update(content).digest('hex');
const program = (name) => `#!/bin/sh\necho ${name} runs\n`;
const platform = `linux-${process.arch === 'arm64' ? 'arm64' : 'amd64'}`;
const etcd = `etcd-v3.6.5-${platform}`;
const helm = `helm-v4.2.0-${platform}.tar.gz`;

let directory, server, files, requests, provide;

beforeEach(async () => {
  directory = mkdtempSync(path.join(tmpdir(), 'programs-'));
  const pack = async (folder, name) => {
    mkdirSync(path.join(directory, folder));
    writeFileSync(path.join(directory, folder, name), program(name), { mode: 0o755 });
    await run(['tar', '-czf', 'packed.tgz', folder], { cwd: directory });
    return readFileSync(path.join(directory, 'packed.tgz'));
  };
  const archive = await pack(etcd, 'etcd');
  const helmArchive = await pack(platform, 'helm');
  files = {
    kubectl: program('kubectl'),
    'kubectl.sha256': sha256(program('kubectl')),
    [`${etcd}.tar.gz`]: archive,
    [helm]: helmArchive,
    [`${helm}.sha256sum`]: `${sha256(helmArchive)}  ${helm}\n`,
    SHA256SUMS: `${sha256('')}  other.zip\n${sha256(archive)}  ${etcd}.tar.gz\n`,
  };
  requests = 0;
  server = createServer(({ url }, response) => {
    requests++;
    const content = files[path.basename(url)];
    response.writeHead(content ? 200 : 404).end(content);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const site = `http://127.0.0.1:${server.address().port}`;
  // A search path with no conda tool and no apt-get.
  const searchPath = path.join(directory, 'empty');
  provide = (...names) =>
    providePrograms(names, {
      directory,
      searchPath,
      report() {},
      sites: { kubernetes: site, etcd: site, helm: site },
    });
});

afterEach(() => {
  server.close().closeAllConnections();
  rmSync(directory, { recursive: true });
});

it('downloads the official releases once when there is no conda tool', async () => {
  const PATH = await provide('kubectl', 'etcd', 'helm');
  expect(await run(['/bin/sh', '-c', 'kubectl; etcd; helm'], { env: { PATH } })).toBe(
    'kubectl runs\netcd runs\nhelm runs\n',
  );
  requests = 0;
  await provide('kubectl', 'etcd', 'helm');
  expect(requests).toBe(0);
});

it.each([
  ['kubectl', 'kubectl'],
  ['etcd', `${etcd}.tar.gz`],
])('keeps nothing of a download of %s that fails its checksum', async (name, file) => {
  files[file] = 'tampered';
  await expect(provide(name)).rejects.toThrow('does not match its published checksum');
  expect(readdirSync(path.join(directory, 'bin'))).toEqual([]);
});

it('says in one message what to install', async () => {
  await expect(provide('bird', 'birdc', 'nft', 'traefik')).rejects.toThrow(
    /needs bird, birdc, nft, traefik on PATH\.\n.*: bird2 nftables\n.*micromamba.*traefik=3$/,
  );
});
