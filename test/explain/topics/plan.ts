import { beforeAll, expect, it } from 'vitest';
import { listAll } from '../../../src/kube/api.ts';
import { services as serviceResource } from '../../../src/kube/builtin.ts';
import { addressPools, publicAddresses } from '../../../src/metal/ledger/schema.ts';

const plan = ['plan', '--provider=metal', '--cluster-name=lab'];

export function planning(world) {
  let released;
  const changes = async (...args) => {
    const { code, stdout } = await world.cli([...plan, '-o', 'json', ...args]);
    const all = JSON.parse(stdout).changes;
    return { code, lines: all.map(({ action, object, what }) => `${action} ${object} ${what}`) };
  };

  beforeAll(async () => {
    const { controller, services } = world;
    await controller.stop();
    released = await services.address('shop/empty');
    await services.delete('shop/empty', 'shop/late');
    const finalizers = ['service.kubernetes.io/load-balancer-cleanup'];
    await services.create('shop/inherited', {}, { finalizers });
    await services.writeStatus('shop/inherited', '203.0.113.50');
    await services.create('shop/fresh');
  });

  it('explain finds that no controller runs', async () => {
    const cause = expect.stringMatching(/^it should get 203\.0\.113\.\d+, but no controller/);
    await world.breaks('fresh', { reason: 'NoController', cause }, '-n', 'shop');
  });

  it('plan lists a takeover, and what blocks one, and writes nothing', async () => {
    const versions = () =>
      Promise.all(
        [serviceResource, publicAddresses, addressPools].map(async (resource) =>
          (await listAll(world.cluster.api, resource)).map(({ metadata }) => metadata),
        ),
      );
    const before = await versions();
    const [{ code, lines }, { stdout }] = await Promise.all([changes(), world.cli(plan)]);
    expect(lines).toEqual(
      expect.arrayContaining([
        'add service/shop/inherited adopt 203.0.113.50',
        "remove service/shop/inherited the predecessor's finalizer",
        `remove service/shop/empty release ${released}`,
        'blocked service/default/stray AddressOutsidePools',
        'wait service/default/second PoolExhausted',
      ]),
    );
    expect(code).toBe(1);
    expect(stdout).toMatch(/^service\/shop\/inherited\n {2}\+ adopt 203.0.113.50 /m);
    expect(stdout).toMatch(/^2 to add, 0 to change, 2 to remove, \d+ waiting, 2 blocked\./m);
    expect(await versions()).toEqual(before);
  });

  it('the controller then does what the plan said, and leaves nothing to plan', async () => {
    const { code, lines } = await changes('-n', 'shop');
    expect([code, lines.length]).toEqual([0, 4]);
    await world.controller.start();
    const address = await world.services.whenAddressed('shop/fresh');
    expect(lines).toContain(`add service/shop/fresh assign ${address}`);
    await expect
      .poll(() => world.cli([...plan, '-n', 'shop']))
      .toEqual({ code: 0, stdout: 'No changes.\n', stderr: '' });
    expect(await world.services.address('shop/inherited')).toBe('203.0.113.50');
  });
}
