import { createHash } from 'node:crypto';
import { rename, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { run } from '../process.ts';

export const officialSites = {
  kubernetes: 'https://dl.k8s.io/release',
  etcd: 'https://github.com/etcd-io/etcd/releases/download',
  helm: 'https://get.helm.sh',
};

export type ReleaseSites = typeof officialSites;

const kubernetesVersion = 'v1.34.3';
const etcdVersion = 'v3.6.5';
const helmVersion = 'v4.2.0';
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

async function downloadKubernetes(site: string, name: string, bin: string): Promise<void> {
  const url = `${site}/${kubernetesVersion}/bin/linux/${architecture}/${name}`;
  await saveVerified(url, String(await download(`${url}.sha256`)), path.join(bin, name));
}

/** Takes one program, `folder/name`, out of a tar archive. */
async function unpack(
  url: string,
  checksumsUrl: string,
  member: string,
  bin: string,
): Promise<void> {
  const file = path.basename(url);
  const checksums = String(await download(checksumsUrl)).split('\n');
  const archive = path.join(bin, file);
  await saveVerified(
    url,
    checksums.find((line) => line.trim().endsWith(file)),
    archive,
  );
  await run(['tar', '-xzf', archive, '--strip-components=1', '--no-same-owner', '-C', bin, member]);
  await rm(archive);
}

function downloadEtcd(site: string, name: string, bin: string): Promise<void> {
  const release = `etcd-${etcdVersion}-linux-${architecture}`;
  const folder = `${site}/${etcdVersion}`;
  return unpack(`${folder}/${release}.tar.gz`, `${folder}/SHA256SUMS`, `${release}/${name}`, bin);
}

function downloadHelm(site: string, name: string, bin: string): Promise<void> {
  const url = `${site}/helm-${helmVersion}-linux-${architecture}.tar.gz`;
  return unpack(url, `${url}.sha256sum`, `linux-${architecture}/${name}`, bin);
}

export const downloaders = {
  kubernetes: downloadKubernetes,
  etcd: downloadEtcd,
  helm: downloadHelm,
};
