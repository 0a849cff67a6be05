import { loadContract } from './openapi.ts';
import { CloudProject } from './project.ts';
import { Rejection } from './wire.ts';
import type { Reply, Request } from './wire.ts';

export interface Call {
  at: number;
  token: string;
  method: string;
  path: string;
  body: unknown;
  status: number;
}

export interface Fault {
  /** Matched against `METHOD /path?query body`. */
  match: RegExp;
  /** How many calls it hits; all of them by default. */
  times?: number;
  /** Runs before the call is handled: the place to change the world under the caller. */
  before?: () => void;
  /** Answers with this error and does nothing. */
  reject?: { status: number; code: string; message?: string };
  /** Accepts the action, which then ends with this error code. */
  failAction?: string;
  /** Does the work, and drops the connection in place of the reply. */
  loseReply?: boolean;
}

/** A stateful stand-in for the load balancer part of the Hetzner Cloud API. */
export class CloudStandIn {
  actionMs = 10;
  readonly calls: Call[] = [];
  readonly tokens = new Map<string, CloudProject>();
  /** Requests and replies that break Hetzner's OpenAPI document, when that is at hand. */
  readonly violations: string[] = [];
  private readonly faults = new Set<Fault>();
  private readonly contract = loadContract();
  private lastId = 1000;

  constructor(readonly now: () => number = Date.now) {}

  nextId(): number {
    return ++this.lastId;
  }

  addProject(token: string): CloudProject {
    const project = new CloudProject(this);
    this.tokens.set(token, project);
    return project;
  }

  /** Returns a function that lifts the fault. */
  inject(fault: Fault): () => void {
    const active = { ...fault };
    this.faults.add(active);
    return () => this.faults.delete(active);
  }

  /** Undefined stands for a reply that was lost. */
  handle(request: Request): Reply | undefined {
    const { method, path, body } = request;
    const token = request.authorization?.replace(/^Bearer /, '') ?? '';
    const project = this.tokens.get(token);
    const fault = this.takeFault(`${method} ${path} ${JSON.stringify(body ?? '')}`);
    const reply = { ...this.answer(request, project, fault), headers: project?.budgetHeaders() };
    this.calls.push({ at: this.now(), token, method, path, body, status: reply.status });
    this.violations.push(...(this.contract?.(request, reply) ?? []));
    return fault?.loseReply ? undefined : { ...reply, headers: reply.headers ?? {} };
  }

  private answer(
    request: Request,
    project: CloudProject | undefined,
    fault: Fault | undefined,
  ): Omit<Reply, 'headers'> {
    try {
      if (!project) throw new Rejection(401, 'unauthorized', 'unable to authenticate');
      if (!project.spend()) throw new Rejection(429, 'rate_limit_exceeded', 'limit reached');
      fault?.before?.();
      if (fault?.reject) {
        const { status, code, message = 'injected fault' } = fault.reject;
        throw new Rejection(status, code, message);
      }
      const [status, body] = project.answer(request, fault?.failAction);
      return { status, body: structuredClone(body) };
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      const { status, code, message } = error;
      return { status, body: { error: { code, message, details: null } } };
    }
  }

  private takeFault(call: string): Fault | undefined {
    const fault = [...this.faults].find(({ match }) => match.test(call));
    if (fault?.times !== undefined && --fault.times === 0) this.faults.delete(fault);
    return fault;
  }
}
