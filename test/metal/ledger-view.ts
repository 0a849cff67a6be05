import { listAll } from '../../src/kube/api.ts';
import { namespaces } from '../../src/kube/builtin.ts';
import { addressPools, publicAddresses } from '../../src/metal/ledger/schema.ts';

export const recordOf = async (cluster, name) =>
  (await cluster.api.get(publicAddresses, { name }))?.spec;

/** The name of the Service that holds an address. */
export const holderOf = async (cluster, address) =>
  (await recordOf(cluster, address))?.holder?.name;

export const heldRecords = async (cluster) =>
  (await listAll(cluster.api, publicAddresses)).filter(({ spec }) => spec.holder);

export const poolStatus = async (cluster, name) =>
  (await cluster.api.get(addressPools, { name })).status;

export const addNamespace = (cluster, name, labels = {}) =>
  cluster.api.create(namespaces, { metadata: { name, labels } });
