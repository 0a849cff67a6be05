import { createHash } from 'node:crypto';
import { rename, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { run } from '../process.ts';

export interface ReleaseSites {
  readonly kubernetes: string;
  readonly etcd: string;
}

export const officialSites: ReleaseSites = {
  kubernetes: 'https://dl.k8s.io/release',
  etcd: 'https://github.com/etcd-io/etcd/releases/download',
};

const kubernetesVersion = 'v1.34.3';
const etcdVersion = 'v3.6.5';
const architecture = process.arch === 'arm64' ? 'arm64' : 'amd64';

async function download(url: string): Promise<Buffer> {
  const response = await fetch(url).catch((error: unknown) => {
    throw new Error(`cannot download ${url}`, { cause: error });
  });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}

async function saveVerified(
  url: string,
  checksum: string | undefined,
  file: string,
): Promise<void> {
  const content = await download(url);
  if (createHash('sha256').update(content).digest('hex') !== checksum?.trim().split(/\s/)[0]) {
    throw new Error(`${url} does not match its published checksum`);
  }
  // A download that is cut off must not pass for a program next time.
  await writeFile(`${file}.part`, content, { mode: 0o755 });
  await rename(`${file}.part`, file);
}

export async function downloadKubernetes(site: string, name: string, bin: string): Promise<void> {
  const url = `${site}/${kubernetesVersion}/bin/linux/${architecture}/${name}`;
  await saveVerified(url, String(await download(`${url}.sha256`)), path.join(bin, name));
}

export async function downloadEtcd(site: string, name: string, bin: string): Promise<void> {
  const release = `etcd-${etcdVersion}-linux-${architecture}`;
  const checksums = String(await download(`${site}/${etcdVersion}/SHA256SUMS`)).split('\n');
  const checksum = checksums.find((line) => line.trim().endsWith(`${release}.tar.gz`));
  const archive = path.join(bin, `${release}.tar.gz`);
  await saveVerified(`${site}/${etcdVersion}/${release}.tar.gz`, checksum, archive);
  const options = ['--strip-components=1', '--no-same-owner', '-C', bin];
  await run(['tar', '-xzf', archive, ...options, `${release}/${name}`]);
  await rm(archive);
}
