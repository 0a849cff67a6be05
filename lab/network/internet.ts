import type { Lab } from '../lab.ts';
import { Bird } from './bird.ts';
import { Endpoint } from './endpoint.ts';
import { Host } from './host.ts';

export const clientAddress = '198.51.100.10';
/** A second address of the client, on another network. */
export const strangerAddress = '192.0.2.10';
export const edgeAddress = '100.64.0.1';
export const edgeAsn = 64500;
export const maxSites = 2;

export function uplinkAddress(site: number): string {
  return `100.64.0.${site + 2}`;
}

export function routerAsn(site: number): number {
  return 65000 + site * 100;
}

export function kernelProtocols(): string {
  return `log stderr all;
protocol device {}
protocol kernel { merge paths on; ipv4 { export where source = RTS_BGP; }; }`;
}

export const quickRetries = 'connect delay time 1; connect retry time 1; error wait time 1, 2;';

/** The outside: a client, and the edge router that every site's firewall peers with. */
export interface Internet {
  readonly client: Endpoint;
  readonly edge: Bird;
  sites: number;
}

export async function startInternet(lab: Lab): Promise<Internet> {
  const [client, edge] = await Promise.all([Host.create(lab, 'client'), Host.create(lab, 'edge')]);
  await edge.addBridge('world', '198.51.100.1/24');
  await edge.addBridge('sites', `${edgeAddress}/24`);
  await edge.ip('address add 192.0.2.1/24 dev world');
  await edge.sysctl({ 'net.ipv4.ip_forward': 1 });
  await client.plug('eth0', `${clientAddress}/24`, edge, 'world');
  await client.ip(
    `address add ${strangerAddress}/24 dev eth0`,
    'route add default via 198.51.100.1',
  );

  const sessions = Array.from(
    { length: maxSites },
    (_, site) => `protocol bgp site${site} {
  local as ${edgeAsn}; neighbor ${uplinkAddress(site)} as ${routerAsn(site)}; ${quickRetries}
  ipv4 { import all; export none; };
}`,
  );
  const bird = new Bird(edge);
  await bird.configure([`router id ${edgeAddress};`, kernelProtocols(), ...sessions].join('\n'));
  return { client: await Endpoint.start(client, 'internet'), edge: bird, sites: 0 };
}
