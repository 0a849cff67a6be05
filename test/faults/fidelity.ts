import fc from 'fast-check';
import { expect, it } from 'vitest';
import { directApi } from '../../lab/simulation/direct-api.ts';
import { MemoryServer } from '../../lab/simulation/memory-server.ts';
import type { Api } from '../../src/kube/api.ts';
import { services } from '../../src/kube/builtin.ts';
import { systemClock } from '../../src/kube/clock.ts';
import { ApiError } from '../../src/kube/errors.ts';
import { ledgerMembers } from '../../src/metal/ledger/schema.ts';

const kinds = {
  custom: {
    resource: ledgerMembers,
    spec: (flag) => ({ cutOff: flag }),
    status: (flag) => ({ reportedEpoch: String(flag) }),
    view: ({ spec, status, metadata }) => [spec.cutOff, status?.reportedEpoch, metadata.generation],
  },
  builtIn: {
    resource: services,
    namespace: 'default',
    spec: (flag) => ({
      type: flag ? 'LoadBalancer' : 'NodePort',
      loadBalancerClass: flag ? 'example.com/other' : null,
      ports: [{ port: 80 }],
    }),
    status: (flag) => ({ loadBalancer: { ingress: flag ? [{ ip: '192.0.2.1' }] : null } }),
    view: ({ spec, status }) => [spec.type, status?.loadBalancer?.ingress?.[0]?.ip],
  },
};

const writes = fc.record({
  verb: fc.constantFrom('create', 'create', 'spec', 'status', 'finalizer', 'delete'),
  flag: fc.boolean(),
  /** How many replies ago the writer saw the object. */
  age: fc.nat(3),
  versioned: fc.boolean(),
});

/** What a writer and a reader see after each write, without the server's own IDs. */
async function replay(api: Api, kind, name: string, script) {
  const { resource, namespace } = kind;
  const seen = [];
  const story = [];
  for (const { verb, flag, age, versioned } of [{ verb: 'create', flag: true }, ...script]) {
    const { uid, resourceVersion } = seen.at(-1 - age) ?? seen[0] ?? {};
    const target = {
      namespace,
      name,
      uid,
      resourceVersion: versioned ? resourceVersion : undefined,
    };
    const both = { spec: kind.spec(flag), status: kind.status(flag) };
    const before = await api.get(resource, target);
    const write = {
      create: () => api.create(resource, { metadata: { namespace, name }, ...both }),
      spec: () => api.patch(resource, target, both),
      status: () => api.patch(resource, target, both, { subresource: 'status' }),
      finalizer: () =>
        api.patch(resource, target, {
          metadata: { finalizers: flag ? ['example.com/hold'] : null },
        }),
      delete: () => api.delete(resource, target),
    }[verb];
    // The in-memory server validates nothing, so writes that break a rule of the kind are left out.
    const isInvalid =
      (verb === 'status' && before?.spec.type === 'NodePort') ||
      (verb === 'finalizer' && flag && before?.metadata.deletionTimestamp);
    if (isInvalid) continue;
    const answer = await write().then(
      () => 'done',
      (error) => (error instanceof ApiError ? error.status : error),
    );
    const object = await api.get(resource, target);
    const changed = object?.metadata.resourceVersion !== before?.metadata.resourceVersion;
    story.push([
      verb,
      answer,
      changed,
      object && [...kind.view(object), 'deletionTimestamp' in object.metadata],
    ]);
    if (object) seen.push(object.metadata);
  }
  return story;
}

export function describeFidelity(real: () => Api) {
  let serial = 0;
  it.each(Object.keys(kinds))(
    "the simulation's server treats a %s kind as the real one does",
    async (kind) => {
      const property = fc.asyncProperty(
        fc.array(writes, { minLength: 12, maxLength: 12 }),
        async (script) => {
          const name = `fidelity-${++serial}`;
          const memory = directApi(new MemoryServer('memory', systemClock));
          expect(await replay(memory, kinds[kind], name, script)).toEqual(
            await replay(real(), kinds[kind], name, script),
          );
        },
      );
      await fc.assert(property, { seed: 1, numRuns: 10, endOnFailure: true });
    },
  );
}
