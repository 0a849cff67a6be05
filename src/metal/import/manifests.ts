import * as z from 'zod';
import { listAll, type Api } from '../../kube/api.ts';
import { describeIssues } from '../../kube/crd.ts';
import { messageOf, UsageError } from '../../kube/errors.ts';
import { readDocuments } from '../../kube/kubeconfig.ts';

const manifestSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({
    name: z.string(),
    namespace: z.string().nullish(),
    uid: z.string().nullish(),
    labels: z.record(z.string(), z.string()).nullish(),
  }),
  spec: z.record(z.string(), z.unknown()).nullish(),
});

export type Manifest = z.infer<typeof manifestSchema>;

function flatten(document: unknown): unknown[] {
  if (Array.isArray(document)) return document.flatMap(flatten);
  if (document === null || document === undefined) return [];
  const { items } = document as { items?: unknown };
  return Array.isArray(items) || items === null ? flatten(items) : [document];
}

/** Reads YAML or JSON: one object, several documents or a List. `-` is standard input. */
export function readManifests(file: string): Manifest[] {
  try {
    return flatten(readDocuments(file === '-' ? 0 : file)).map((object, index) => {
      const parsed = manifestSchema.safeParse(object);
      if (parsed.success) return parsed.data;
      throw new Error(`object ${index + 1} is no manifest: ${describeIssues(parsed.error)}`);
    });
  } catch (error) {
    // Later lines of a YAML error quote the file, which may hold a password.
    throw new UsageError(`cannot read ${file}: ${messageOf(error).split('\n')[0] ?? ''}`);
  }
}

const kinds = [
  ['IPAddressPool', 'v1beta1', 'ipaddresspools'],
  ['BGPPeer', 'v1beta2', 'bgppeers'],
  ['BGPAdvertisement', 'v1beta1', 'bgpadvertisements'],
  ['L2Advertisement', 'v1beta1', 'l2advertisements'],
  ['BFDProfile', 'v1beta1', 'bfdprofiles'],
  ['Community', 'v1beta1', 'communities'],
] as const;

export async function listMetalLb(api: Api): Promise<Manifest[]> {
  const manifests: Manifest[] = [];
  for (const [kind, version, plural] of kinds) {
    const resource = { apiVersion: `metallb.io/${version}`, kind, plural };
    if (!(await api.serves(resource))) continue;
    manifests.push(...(await listAll(api, resource)).map((each) => manifestSchema.parse(each)));
  }
  return manifests;
}
