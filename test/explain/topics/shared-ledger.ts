import { beforeAll, expect, it } from 'vitest';
import { ownCrds, startCluster } from '../../../lab/cluster/cluster.ts';
import { setPool } from '../../../lab/cluster/services.ts';

export function sharedLedger(world) {
  let ledger;
  const flag = (file = ledger.kubeconfig) => `--ledger-kubeconfig=${file}`;

  beforeAll(async () => {
    await Promise.all([world.controller.stop(), world.firewall.stop()]);
    ledger = await startCluster(world.lab, { name: 'ledger', crds: [], controllerManager: false });
  });

  it('a missing CRD is one line that names it', async () => {
    const line = /^fairlead: the cluster lacks the CRD publicaddresses.fairlead.dev; install .*\n$/;
    for (const args of [
      ['plan', '--provider=metal', '--cluster-name=lab'],
      ['address', 'list'],
    ]) {
      const { code, stderr } = await world.cli(args, { KUBECONFIG: ledger.kubeconfig });
      expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(line) });
    }
  });

  it('is read with --ledger-kubeconfig', async () => {
    await ledger.installCrds(ownCrds('fairlead.dev'));
    await setPool(ledger, 'shared', { addresses: ['203.0.113.0/26'] });
    for (const plural of ['addresspools', 'publicaddresses']) {
      const path = `/apis/fairlead.dev/v1alpha1/${plural}`;
      await world.cluster.transport.json({ method: 'DELETE', path });
    }
    await Promise.all([
      world.controller.start([flag(), '--ledger-upkeep']),
      world.firewall.start([flag()]),
    ]);
    const title = 'Ledger: held by this Service, from pool shared, not reserved';
    await world.works('web', [{ title }], flag());
  });

  it.concurrent('is no fault when the user has no kubeconfig for it', async () => {
    const hint = expect.stringContaining('--ledger-kubeconfig');
    await world.works('web', [
      { title: 'Ledger', state: 'unknown', remedy: hint },
      { title: 'Firewall firewall', state: 'ok' },
    ]);
    await world.breaks('second', { reason: 'NoMatchingPool', evidence: 'observed' });
    const sections = await world.status();
    expect(sections['Address pools']).toMatchObject({ rows: [], unseen: hint });
    expect(sections['BGP sessions'].rows).toHaveLength(2);
  });

  it.concurrent('is no fault when it refuses the user, or does not answer', async () => {
    const metadata = { name: 'nobody', namespace: 'default' };
    await ledger.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata });
    const refused = await ledger.kubeconfigFor('default', 'nobody');
    await world.works('web', [{ title: 'Ledger', reason: 'Forbidden' }], flag(refused));
    const down = ledger.writeKubeconfig('down', {}, `https://127.0.0.1:${world.lab.port()}`);
    await world.works('web', [{ title: 'Ledger', reason: 'Unreadable' }], flag(down));
  });
}
