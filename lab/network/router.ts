import type { Place } from '../cluster/fairlead.ts';
import { Bird } from './bird.ts';
import { Host } from './host.ts';
import {
  edgeAddress,
  edgeAsn,
  kernelProtocols,
  quickRetries,
  routerAsn,
  uplinkAddress,
  type Internet,
} from './internet.ts';

export const routerAddress = '10.0.0.1';
export const nodeAsn = 65001;
export const podRange = '10.240.0.0/16';

/** Nodes count from 1. */
export function nodeAddress(node: number): string {
  return `10.0.0.${10 + node}`;
}

export interface RouterOptions {
  readonly password?: string;
  readonly bfd?: boolean;
  /** The ASN that it expects of nodes. Its own makes the sessions iBGP. */
  readonly nodeAsn?: number;
  /** Takes from nodes only the addresses in the firewall's prefix list. */
  readonly prefixList?: boolean;
  readonly extra?: string;
}

/** A site's firewall host, which is also the nodes' router. */
export class Router {
  readonly bird: Bird;
  readonly asn: number;
  readonly uplink: string;
  readonly prefixListFile: string;

  private constructor(
    readonly host: Host,
    readonly place: Place,
    site: number,
    private readonly nodeCount: number,
  ) {
    this.bird = new Bird(host);
    this.asn = routerAsn(site);
    this.uplink = uplinkAddress(site);
    this.prefixListFile = host.lab.path(host.name, 'prefixes.conf');
  }

  static async create(internet: Internet, nodeCount: number): Promise<Router> {
    const site = internet.sites++;
    const edge = internet.edge.host;
    const host = await Host.create(edge.lab, 'firewall');
    const router = new Router(host, await host.joinManagement(), site, nodeCount);
    await host.plug('wan', `${router.uplink}/24`, edge, 'sites');
    await host.addBridge('lan', `${routerAddress}/24`);
    const podRoutes = router.#nodes.map(
      (node) => `route add 10.240.${node}.0/24 via ${nodeAddress(node)}`,
    );
    await host.ip(`route add default via ${edgeAddress}`, ...podRoutes);
    await host.sysctl({
      'net.ipv4.ip_forward': 1,
      'net.ipv4.fib_multipath_hash_policy': 1,
      'net.ipv4.conf.all.send_redirects': 0,
      'net.ipv4.conf.lan.send_redirects': 0,
    });
    if (site === 0) {
      // The worst case: the outside can route to private addresses, so only the firewall stops it.
      await edge.ip(`route add 10.0.0.0/8 via ${router.uplink}`);
      await host.ip(`route add 10.248.0.0/16 via ${nodeAddress(1)}`);
    }
    return router;
  }

  get #nodes(): number[] {
    return Array.from({ length: this.nodeCount }, (_, index) => index + 1);
  }

  configure(options: RouterOptions = {}): Promise<void> {
    const filter = options.prefixList ? 'where net ~ FAIRLEAD_ADDRESSES' : 'all';
    const sessions = this.#nodes.map(
      (node) => `protocol bgp node${node} {
  local as ${this.asn}; neighbor ${nodeAddress(node)} as ${options.nodeAsn ?? nodeAsn}; direct; ${quickRetries}
  ${options.password ? `password "${options.password}";` : ''} ${options.bfd ? 'bfd on;' : ''}
  ipv4 { import table on; import keep filtered on; import ${filter}; export where source = RTS_STATIC; };
}`,
    );
    return this.bird.configure(`router id ${this.uplink};
${kernelProtocols()}
${options.prefixList ? `include "${this.prefixListFile}";` : ''}
protocol bfd { interface "lan" { interval 50 ms; multiplier 3; }; }
protocol bgp edge {
  local as ${this.asn}; neighbor ${edgeAddress} as ${edgeAsn}; ${quickRetries}
  ipv4 { import none; export where source = RTS_BGP; };
}
${sessions.join('\n')}
${options.extra ?? ''}
`);
  }

  /** The nodes that announce this address. */
  announcers(address: string): Promise<string[]> {
    return this.bird.learnedFrom(address);
  }

  /** When each established session last changed state, by name. */
  async sessions(): Promise<Record<string, string>> {
    const lines = (await this.bird.command('show protocols')).matchAll(
      /^(\w+) +BGP +\S+ +up +(\S+) +Established/gm,
    );
    return Object.fromEntries(Array.from(lines, ([, name = '', since = '']) => [name, since]));
  }
}
