import type { Reply, Request } from './wire.ts';

/** A stand-in for the server list of Hetzner's Robot API. */
export class RobotStandIn {
  user = 'robot-user';
  password = 'robot-password';
  /** Requests left in this hour. */
  remaining = 200;
  failedLogins = 0;
  readonly calls: { path: string; status: number }[] = [];
  /** The IPv4 address of each server, by its number. */
  readonly servers = new Map<number, string>();

  handle(request: Request): Reply {
    const reply = this.answer(request);
    this.calls.push({ path: request.path, status: reply.status });
    return reply;
  }

  private answer({ path, authorization }: Request): Reply {
    const refuse = (status: number, code: string, more: object = {}): Reply => ({
      status,
      headers: {},
      body: { error: { status, code, message: code.toLowerCase(), ...more } },
    });
    // Robot blocks the caller after three failed logins, whatever it sends next.
    if (this.failedLogins >= 3) return refuse(403, 'BLOCKED');
    if (authorization !== `Basic ${btoa(`${this.user}:${this.password}`)}`) {
      this.failedLogins++;
      return refuse(401, 'UNAUTHORIZED');
    }
    if (this.remaining === 0) {
      return refuse(403, 'RATE_LIMIT_EXCEEDED', { max_request: 200, interval: 3600 });
    }
    this.remaining--;
    if (path !== '/server') return refuse(404, 'NOT_FOUND');
    if (this.servers.size === 0) return refuse(404, 'SERVER_NOT_FOUND');
    const body = [...this.servers].map(([number, ip]) => ({
      server: {
        server_number: number,
        server_name: `server-${number}`,
        server_ip: ip,
        server_ipv6_net: `2001:db8:${number.toString(16)}::`,
      },
    }));
    return { status: 200, headers: {}, body };
  }
}
