/** The shapes that Hetzner's APIs put on the wire, written apart from the client's own model. */

export interface Request {
  method: string;
  /** Path and query, below the API's base address. */
  path: string;
  authorization: string | undefined;
  body?: unknown;
}

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body?: unknown;
}

export type Health = 'healthy' | 'unhealthy' | 'unknown';

export interface WireService {
  protocol: string;
  listen_port: number;
  destination_port: number;
  proxyprotocol: boolean;
  health_check: {
    protocol: string;
    port: number;
    interval: number;
    timeout: number;
    retries: number;
    http?: Record<string, unknown>;
  };
  http?: { certificates?: number[] } & Record<string, unknown>;
}

export type ServiceInput = Partial<Omit<WireService, 'health_check'>> & {
  health_check?: Partial<WireService['health_check']>;
};

export type WireTarget =
  | { type: 'server'; server: { id: number }; use_private_ip?: boolean }
  | { type: 'ip'; ip: { ip: string } }
  | { type: 'label_selector'; label_selector: { selector: string } };

export interface BalancerInput {
  name: string;
  load_balancer_type?: string;
  location?: string;
  network_zone?: string;
  algorithm?: { type: string };
  labels?: Record<string, string>;
  network?: number;
  public_interface?: boolean;
  services?: ServiceInput[];
  targets?: WireTarget[];
}

/** An error reply in the making. */
export class Rejection extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export function invalid(message: string): Rejection {
  return new Rejection(422, 'invalid_input', message);
}

/** A server's number, an address or a selector: what tells one target from another. */
export function targetName(target: WireTarget): string {
  if (target.type === 'server') return String(target.server.id);
  return target.type === 'ip' ? target.ip.ip : target.label_selector.selector;
}
