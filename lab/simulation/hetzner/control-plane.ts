import { secrets } from '../../../src/kube/builtin.ts';
import type { CloudProject } from '../../hetzner/project.ts';
import { targetName } from '../../hetzner/wire.ts';
import { Workload } from '../../hetzner/workload.ts';
import type { Dice } from '../dice.ts';
import { directApi } from '../direct-api.ts';
import type { MemoryServer } from '../memory-server.ts';
import type { World } from '../run.ts';
import type { Stage } from '../stage.ts';

interface Machine {
  readonly name: string;
  /** The objects that stand for it, beside its Machine. */
  readonly kind: 'HCloudMachine' | 'HetznerBareMetalMachine';
  readonly targets: readonly string[];
  healthy: boolean;
}

const families = ['ipv4', 'ipv6', 'dualstack'] as const;

/** One workload cluster's machines and its balancer, on which strangers also put targets. */
export class ControlPlane {
  readonly #workload: Workload;
  readonly #machines = new Set<Machine>();
  readonly #foreign = new Set<string>();
  readonly #onceUnwanted = new Set<string>();
  #family: string = 'dualstack';
  #attached: string[] = [];
  #deleted = false;
  #serial = 0;

  readonly moves: World['moves'];

  constructor(
    private readonly stage: Stage,
    private readonly server: MemoryServer,
    private readonly project: CloudProject,
  ) {
    this.moves = [
      ['add a machine', (dice) => this.#addMachine(dice.chance(0.3), dice.chance(0.6))],
      ['remove a machine', (dice) => this.#removeMachine(dice)],
      ['flip health', (dice) => this.#flipHealth(dice)],
      ['change the family', (dice) => this.#setFamily(dice.pick(families))],
      ['attach a foreign target', () => this.#attachForeign()],
      ['detach by hand', (dice) => this.#detachByHand(dice)],
    ];
    const beside = stage.dice.chance(0.5);
    this.#workload = new Workload({ api: directApi(server) }, project, {
      name: 'prod',
      token: 'token',
      mode: beside ? 'beside' : 'replace',
      balancer: { enabled: !beside, port: 6443, type: 'lb11', algorithm: 'round_robin' },
    });
  }

  async create(): Promise<void> {
    await this.#workload.create();
    const data = { hcloud: btoa('token') };
    for (const { metadata } of this.server.list(secrets))
      this.server.patch(secrets, metadata, { data });
    await this.#addMachine(false, true);
  }

  /** Call it whenever the balancer may have changed. */
  audit(): void {
    const before = this.#attached;
    const after = (this.#attached = this.#workload.targets() ?? []);
    if (this.#deleted) return;
    for (const target of before.filter((each) => !after.includes(each))) {
      if (this.#foreign.has(target)) this.stage.fail(`foreign target removed: ${target}`);
      else if (!this.#onceUnwanted.has(target)) this.stage.fail(`wanted target removed: ${target}`);
    }
    // The first machine is always healthy, has both families, and is never detached by hand.
    const [first] = this.#machines;
    const reachesFirst = (targets: string[]): boolean =>
      targets.some((each) => first?.targets.includes(each));
    if (reachesFirst(before) && !reachesFirst(after)) {
      this.stage.fail('balancer emptied: a healthy machine lost its last address');
    }
  }

  async unsettled(): Promise<string | undefined> {
    const targets = this.#workload.targets();
    if (this.#deleted) {
      if (targets) return 'the control plane balancer is still there';
      return (await this.#workload.get()) && 'the HetznerCluster never goes';
    }
    const wantedOf = (machines: Machine[]): string[] =>
      machines.flatMap((machine) => machine.targets.filter((each) => this.#isWanted(each)));
    const machines = [...this.#machines];
    const missing = wantedOf(machines.filter(({ healthy }) => healthy)).find(
      (each) => !targets?.includes(each),
    );
    const allowed = [...wantedOf(machines), ...this.#foreign];
    const extra = targets?.find((each) => !allowed.includes(each));
    return (missing && `${missing} is not attached`) ?? (extra && `${extra} is still attached`);
  }

  delete(): Promise<void> {
    this.#deleted = true;
    return this.#workload.delete();
  }

  #isWanted(target: string): boolean {
    return !target.includes({ ipv4: ':', ipv6: '.' }[this.#family] ?? ' ');
  }

  #noteUnwanted(): void {
    for (const target of [...this.#machines].flatMap(({ targets }) => targets)) {
      if (!this.#isWanted(target)) this.#onceUnwanted.add(target);
    }
  }

  async #addMachine(cloud: boolean, healthy: boolean): Promise<string> {
    if (this.#machines.size >= 5) return 'nothing';
    const name = `m${++this.#serial}`;
    const [ipv4, ipv6] = [`192.0.2.${this.#serial}`, `2001:db8::${this.#serial}`];
    const targets = cloud
      ? [String(await this.#workload.addCloud(name, { healthy }))]
      : await this.#workload.addMetal(name, { ipv4, ipv6, healthy }).then(() => [ipv4, ipv6]);
    const kind = cloud ? 'HCloudMachine' : 'HetznerBareMetalMachine';
    this.#machines.add({ name, kind, targets, healthy });
    this.#noteUnwanted();
    return `${name} ${targets.join(' ')} ${healthy ? '' : 'not '}healthy`;
  }

  async #removeMachine(dice: Dice): Promise<string> {
    const machine = dice.pick([...this.#machines].slice(1));
    if (!machine) return 'nothing';
    this.#machines.delete(machine);
    for (const target of machine.targets) this.#onceUnwanted.add(target);
    for (const kind of ['Machine', machine.kind]) await this.#workload.delete(kind, machine.name);
    return machine.name;
  }

  async #flipHealth(dice: Dice): Promise<string> {
    const machine = dice.pick([...this.#machines].slice(1));
    if (!machine) return 'nothing';
    machine.healthy = !machine.healthy;
    await this.#workload.setHealthy(machine.name, machine.healthy);
    return machine.name;
  }

  async #setFamily(targetAddressFamily: string): Promise<string> {
    this.#family = targetAddressFamily;
    this.#noteUnwanted();
    await this.#workload.setBalancer({ targetAddressFamily });
    return targetAddressFamily;
  }

  #attachForeign(): string {
    const balancer = this.#workload.balancer();
    if (!balancer || this.#foreign.size >= 3) return 'nothing';
    const ip = `198.51.100.${this.#foreign.size + 1}`;
    this.#foreign.add(ip);
    this.project.ownedAddresses.add(ip);
    balancer.targets.push({ type: 'ip', ip: { ip } });
    this.audit();
    return ip;
  }

  #detachByHand(dice: Dice): string {
    const balancer = this.#workload.balancer();
    const victim = dice.pick([...this.#machines].slice(1).flatMap(({ targets }) => targets));
    if (!balancer || !victim) return 'nothing';
    balancer.targets = balancer.targets.filter((each) => targetName(each) !== victim);
    this.#attached = this.#attached.filter((each) => each !== victim);
    return victim;
  }
}
