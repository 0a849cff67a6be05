// One Helm release from install to uninstall. The parts run in order, and build on each other.
import { beforeAll, describe } from 'vitest';
import { Lab } from '../../lab/lab.ts';
import { startAwsSite } from '../../lab/aws/site.ts';
import { Services } from '../../lab/cluster/services.ts';
import { firewallHostTests } from './parts/firewall-host.ts';
import { installTests, upgradeTests } from './parts/helm.ts';
import { monitoringTests } from './parts/monitoring.ts';
import { narrowRightsTests } from './parts/narrow-rights.ts';
import { nodeTests } from './parts/node.ts';
import { packageTests, startPackaging } from './parts/packages.ts';
import { roleTests } from './parts/roles.ts';
import { uninstallTests } from './parts/uninstall.ts';
import { webhookTests } from './parts/webhooks.ts';

const world = { daemons: {} };

beforeAll(async () => {
  const lab = new Lab();
  world.packages = startPackaging(lab);
  // With this flag the API server reaches a webhook's pods without kube-proxy.
  world.site = await startAwsSite(lab, {
    crds: [],
    apiServerArgs: ['--enable-aggregator-routing'],
  });
  world.cluster = world.site.cluster;
  world.services = new Services(world.cluster);
});

describe('helm install', () => installTests(world));
describe('roles', () => roleTests(world));
describe('a node', () => nodeTests(world));
describe('a firewall host', () => firewallHostTests(world));
describe('helm upgrade', () => upgradeTests(world));
describe('self-managed certificates', () => webhookTests(world));
describe('monitoring', () => monitoringTests(world));
describe('uninstall', () => uninstallTests(world));
describe('narrower rights', () => narrowRightsTests(world));
describe('packages', () => packageTests(world));
