import { startBindings } from '../../../src/aws/binding/controller.ts';
import { bindingDefinition } from '../../../src/aws/binding/resource.ts';
import type { BindingSettings } from '../../../src/aws/binding/settings.ts';
import { configMaps, nodes } from '../../../src/kube/builtin.ts';
import { renderCrd } from '../../../src/kube/crd.ts';
import type { KubeObject } from '../../../src/kube/resource.ts';
import { Account, type SecurityGroup } from '../../aws/account.ts';
import type { TargetGroup } from '../../aws/target-group.ts';
import type { Dice } from '../dice.ts';
import type { MemoryServer } from '../memory-server.ts';
import type { World } from '../run.ts';
import type { Stage } from '../stage.ts';
import { App } from './app.ts';
import { simulatedAws } from './cloud.ts';

const crds = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  plural: 'customresourcedefinitions',
};
const bindingCrd = renderCrd(bindingDefinition) as KubeObject;
const stranger = { Id: '10.0.99.1', Port: 9000 };
const strangerKey = `${stranger.Id}:${stranger.Port}`;

const settings: Omit<BindingSettings, 'clusterName'> = {
  driftMs: 60_000,
  readBudget: 10,
  pollMs: 2000,
  // Longer than a run, so that the deadline excuses no removal.
  handoverMs: 3_600_000,
  maxBackoffMs: 30_000,
  vpcCacheMs: 600_000,
  sweepWorkers: 3,
  maxTargets: 0,
  mergeRules: false,
  securityGroupTags: {},
  injectGates: true,
  failOpen: true,
  quicVariable: 'QUIC_ID',
};

const healthyIn = (group: TargetGroup): number =>
  group.health().filter(({ TargetHealth }) => TargetHealth?.State === 'healthy').length;

/**
 * Two clusters and a stranger share one target group. Another group belongs to an app that rolls
 * between two colours and always has a ready pod, and a third to one that anything may happen to.
 */
export class AwsWorld implements World {
  readonly moves: World['moves'];
  readonly #account = new Account('111111111111', 'us-west-2');
  readonly #vpcId = this.#account.addVpc('10.0.0.0/16');
  readonly #securityGroups = new Map<MemoryServer, SecurityGroup>();
  readonly #shared = this.#addGroup('shared');
  readonly #rolling: App;
  readonly #apps: readonly App[];

  constructor(private readonly stage: Stage) {
    const east = this.#addCluster('east', ['10.0.1', '10.0.2', '10.0.3']);
    const west = this.#addCluster('west', ['10.0.4']);
    const addApp = (server: MemoryServer, number: number, group: TargetGroup): App =>
      new App(stage, server, {
        namespace: group.description.TargetGroupName ?? '',
        subnet: `10.0.${number}`,
        port: 8080 + number,
        group,
        shared: group === this.#shared,
      });
    this.#shared.register([stranger]);
    const rolling = (this.#rolling = addApp(east, 1, this.#addGroup('rolling')));
    const others = [
      addApp(east, 2, this.#addGroup('solo')),
      addApp(east, 3, this.#shared),
      addApp(west, 4, this.#shared),
    ] as const;
    this.#apps = [rolling, ...others];

    const on =
      (apps: readonly [App, ...App[]], action: (app: App, dice: Dice) => void) =>
      (dice: Dice): string => {
        const app = dice.pick(apps);
        action(app, dice);
        return app.label;
      };
    const all = [rolling, ...others] as const;
    this.moves = [
      ['add a pod', on(all, (app, dice) => app.addPod(dice))],
      ['add a pod', on(all, (app, dice) => app.addPod(dice))],
      [
        'remove a pod',
        on(all, (app, dice) => app.removePod(dice, { sparingTheLast: app === rolling })),
      ],
      ['switch the colour', on(all, (app) => app.switchColour())],
      ['switch the colour', on([rolling], (app) => app.switchColour())],
      ['flip readiness', on(others, (app, dice) => app.flipReadiness(dice))],
      ['bind', on(others, (app) => app.bind())],
      ['unbind', on(others, (app, dice) => dice.chance(0.5) && app.unbind())],
      ['deregister by hand', on(others, (app, dice) => this.#drift(app, dice))],
    ];
  }

  patienceMs(): number {
    return 180_000;
  }

  unsettled(): string | undefined {
    for (const app of this.#apps) {
      const { group, port, shared } = app.options;
      const wanted = app.wanted().sort().join();
      const found = group
        .targets()
        .filter((target) => app.owns(target))
        .join();
      if (found !== wanted) return `${app.label} has targets [${found}], and wants [${wanted}]`;
      if (app.binding?.metadata.deletionTimestamp) return `the binding of ${app.label} never goes`;
      const isOpen = this.#securityGroups.get(app.server)?.rules.some(({ from }) => from === port);
      if (wanted && !isOpen) return `the port of ${app.label} is closed`;
      if (!app.binding && isOpen) return `the port of ${app.label} is still open`;
      const name = { namespace: app.options.namespace, name: 'aws-lbc-targets-web' };
      if (shared && !app.binding && app.server.get(configMaps, name)) {
        return `the ConfigMap of ${app.label} is still there`;
      }
    }
    return undefined;
  }

  deleteAll(): void {
    for (const app of this.#apps) app.unbind();
  }

  #addGroup(TargetGroupName: string): TargetGroup {
    const group = this.#account.addTargetGroup({ TargetGroupName, VpcId: this.#vpcId });
    return Object.assign(group, { healthyAfterMs: 1500, drainMs: 3000 });
  }

  #addCluster(clusterName: string, subnets: readonly string[]): MemoryServer {
    const { stage } = this;
    const vpcId = this.#vpcId;
    const server = stage.addServer(clusterName);
    const tags = { [`kubernetes.io/cluster/${clusterName}`]: 'owned' };
    const securityGroup = this.#account.addSecurityGroup({ vpcId, tags });
    this.#securityGroups.set(server, securityGroup);
    const instance = this.#account.addInstance({
      vpcId,
      addresses: [`${subnets[0] ?? ''}.1`],
      prefixes: subnets.map((subnet) => `${subnet}.0/24`),
      securityGroups: [securityGroup.id],
    });
    server.create(crds, bindingCrd);
    server.create(nodes, {
      metadata: { name: 'node' },
      spec: { providerID: `aws:///us-west-2a/${instance}` },
      status: { conditions: [{ type: 'Ready', status: 'True' }] },
    });
    stage.keepRunning(`${clusterName}-controller`, (process) => {
      const runtime = process.runtime(server);
      const aws = simulatedAws(this.#account, process, (write) => this.#audited(server, write));
      return startBindings(runtime, aws, { ...settings, clusterName, vpcId }).lead(runtime.signal);
    });
    return server;
  }

  #drift({ options: { group } }: App, dice: Dice): void {
    const [Id, port] =
      dice.pick(group.targets().filter((key) => key !== strangerKey))?.split(':') ?? [];
    if (Id) group.deregister([{ Id, Port: Number(port) }]);
  }

  #audited(caller: MemoryServer, write: () => object): object {
    const { stage } = this;
    const targets = (): string[] =>
      [...this.#account.targetGroups.values()].flatMap((group) => group.targets());
    const rolling = this.#rolling;
    const before = targets();
    const wasServing = healthyIn(rolling.options.group) > 0;
    stage.cloudWrites++;
    const output = write();
    const after = targets();
    for (const target of before.filter((each) => !after.includes(each))) {
      const app = this.#apps.find((each) => each.owns(target));
      if (app?.server !== caller)
        stage.fail(`foreign target removed: ${target}, by ${caller.name}`);
      else if (!app.onceUnwanted.has(target)) stage.fail(`wanted target removed: ${target}`);
      const isEmptied = wasServing && healthyIn(rolling.options.group) === 0;
      if (
        isEmptied &&
        rolling.hasReadyPod(target) &&
        rolling.wanted().length > 0 &&
        !rolling.binding?.metadata.deletionTimestamp
      ) {
        stage.fail(`group emptied: ${target} served, and went before a replacement was healthy`);
      }
    }
    return output;
  }
}
