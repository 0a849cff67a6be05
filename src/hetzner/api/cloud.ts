import * as z from 'zod';
import { Budget } from './budget.ts';
import { hasCode, HetznerError } from './errors.ts';
import { actionSchema, balancerSchema, serverSchema } from './model.ts';
import type { Action, Balancer, CloudServer } from './model.ts';
import { doubling, pause } from './pace.ts';
import type { Pace } from './pace.ts';
import type { ApiReply, ApiRequest, Transport } from './transport.ts';

export type Filter = { name: string } | { label_selector: string } | Record<string, never>;

const errorReply = z.object({ error: z.object({ code: z.string(), message: z.string() }) });
const actionReply = z.object({ action: actionSchema });
const balancerReply = z.object({ load_balancer: balancerSchema });
const pageReply = z.looseObject({
  meta: z.object({ pagination: z.object({ next_page: z.number().nullable() }) }),
});

/** The most that Hetzner gives. */
export const pageSize = 50;
/** An action is given up after about five minutes at the default pace. */
const maxPolls = 32;
const maxLockedRetries = 3;

function parse<T>(schema: z.ZodType<T>, body: unknown): T {
  const result = schema.safeParse(body);
  if (result.success) return result.data;
  const field = result.error.issues[0]?.path.join('.') ?? '';
  throw new HetznerError(0, 'unreadable', `Hetzner's reply has no valid "${field}"`);
}

/** A thin client of the Hetzner Cloud API, for one token. */
export class CloudClient {
  readonly budget: Budget;
  // A private field stays out of anything that serializes this object.
  readonly #token: string;

  constructor(
    private readonly transport: Transport,
    token: string,
    private readonly pace: Pace,
  ) {
    this.#token = token;
    this.budget = new Budget(pace);
  }

  listBalancers(filter: Filter, signal: AbortSignal): Promise<Balancer[]> {
    return this.list('load_balancers', balancerSchema, filter, signal);
  }

  async listIds(
    kind: 'networks' | 'certificates',
    filter: Filter,
    signal: AbortSignal,
  ): Promise<number[]> {
    const items = await this.list(kind, z.object({ id: z.number() }), filter, signal);
    return items.map(({ id }) => id);
  }

  async getBalancer(id: number, signal: AbortSignal): Promise<Balancer | undefined> {
    return (await this.find(`/load_balancers/${id}`, balancerReply, signal))?.load_balancer;
  }

  async getServer(id: number, signal: AbortSignal): Promise<CloudServer | undefined> {
    return (await this.find(`/servers/${id}`, z.object({ server: serverSchema }), signal))?.server;
  }

  /** Returns the new balancer's id once it is ready. */
  async createBalancer(body: object, signal: AbortSignal): Promise<number> {
    const reply = await this.write({ method: 'POST', path: '/load_balancers', body }, signal);
    await this.finish(parse(actionReply, reply).action, signal);
    return parse(balancerReply, reply).load_balancer.id;
  }

  async updateBalancer(id: number, body: object, signal: AbortSignal): Promise<void> {
    await this.write({ method: 'PUT', path: `/load_balancers/${id}`, body }, signal);
  }

  async deleteBalancer(id: number, signal: AbortSignal): Promise<void> {
    await this.write({ method: 'DELETE', path: `/load_balancers/${id}` }, signal);
  }

  /** Starts an action and waits for its end. */
  async act(id: number, verb: string, body: unknown, signal: AbortSignal): Promise<void> {
    const path = `/load_balancers/${id}/actions/${verb}`;
    const reply = await this.write({ method: 'POST', path, body }, signal);
    await this.finish(parse(actionReply, reply).action, signal);
  }

  private async finish(started: Action, signal: AbortSignal): Promise<void> {
    const { pollMs } = this.pace;
    let action = started;
    for (let polls = 0; action.status === 'running'; polls++) {
      if (polls === maxPolls) {
        throw new HetznerError(0, 'timeout', `Action ${action.id} is still running`);
      }
      await pause(this.pace, doubling(pollMs, polls, 10 * pollMs), signal);
      try {
        action = parse(actionReply, await this.get(`/actions/${action.id}`, signal)).action;
      } catch (error) {
        if (!(error instanceof HetznerError && error.transient)) throw error;
        await pause(this.pace, error.retryAfterMs, signal);
      }
    }
    if (action.status === 'success') return;
    const { code = 'action_failed', message = 'The action failed' } = action.error ?? {};
    // Hetzner took the request, so this is no verdict on it unless the code says so.
    throw this.error(code === 'action_failed' ? 500 : 422, code, message);
  }

  private async list<T>(
    kind: string,
    item: z.ZodType<T>,
    filter: Filter,
    signal: AbortSignal,
  ): Promise<T[]> {
    const items: T[] = [];
    for (let page: number | null = 1; page !== null;) {
      const query = new URLSearchParams({
        ...filter,
        page: String(page),
        per_page: String(pageSize),
      });
      const reply: z.infer<typeof pageReply> = parse(
        pageReply,
        await this.get(`/${kind}?${query.toString()}`, signal),
      );
      items.push(...parse(z.array(item), reply[kind]));
      page = reply.meta.pagination.next_page;
    }
    return items;
  }

  private async find<T>(
    path: string,
    schema: z.ZodType<T>,
    signal: AbortSignal,
  ): Promise<T | undefined> {
    try {
      return parse(schema, await this.get(path, signal));
    } catch (error) {
      if (hasCode(error, 'not_found')) return undefined;
      throw error;
    }
  }

  private get(path: string, signal: AbortSignal): Promise<unknown> {
    return this.send({ method: 'GET', path }, signal);
  }

  /** Repeats only what Hetzner says it did not do. After any other fault, read before writing. */
  private async write(
    request: Omit<ApiRequest, 'authorization'>,
    signal: AbortSignal,
  ): Promise<unknown> {
    for (let retries = 0; ; retries++) {
      try {
        return await this.send(request, signal);
      } catch (error) {
        if (!hasCode(error, 'locked', 'conflict') || retries === maxLockedRetries) throw error;
        await pause(this.pace, this.pace.pollMs * 2 ** retries, signal);
      }
    }
  }

  private async send(
    request: Omit<ApiRequest, 'authorization'>,
    signal: AbortSignal,
  ): Promise<unknown> {
    await this.budget.admit(signal);
    let reply: ApiReply;
    try {
      reply = await this.transport({ ...request, authorization: `Bearer ${this.#token}` }, signal);
    } catch (error) {
      throw error instanceof HetznerError ? this.budget.failed(error, request.method) : error;
    }
    this.budget.observe(reply);
    if (reply.status < 300) return reply.body;
    const { code, message } = errorReply.safeParse(reply.body).data?.error ?? {
      code: reply.status === 429 ? 'rate_limit_exceeded' : `http_${reply.status}`,
      message: 'Hetzner answered with an error',
    };
    throw this.budget.failed(this.error(reply.status, code, message), request.method);
  }

  private error(status: number, code: string, message: string): HetznerError {
    return new HetznerError(status, code, message.replaceAll(this.#token, '[token]'));
  }
}
