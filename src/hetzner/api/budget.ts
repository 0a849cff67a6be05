import { HetznerError } from './errors.ts';
import { doubling, pause } from './pace.ts';
import type { Pace } from './pace.ts';
import type { ApiReply } from './transport.ts';

/** Below this share of the budget, looks for drift become rare. */
const lowShare = 0.2;
/** Below this share, requests go out at half the refill rate, which leaves half to others. */
const scarceShare = 0.05;

/** Decides when one token may be used, from the rate-limit headers and from recent failures. */
export class Budget {
  private share = 1;
  private refillMs = 1000;
  private nextSlot = 0;
  private hold: { error: HetznerError; until: number; count: number } | undefined;

  constructor(private readonly pace: Pace) {}

  get low(): boolean {
    return this.share < lowShare;
  }

  /** Whether Hetzner refused the token when it was last used. */
  get rejected(): boolean {
    return this.hold?.error.unauthorized ?? false;
  }

  /** Waits for a turn. During a hold it repeats the error that caused it, without a request. */
  async admit(signal: AbortSignal): Promise<void> {
    const { clock } = this.pace;
    this.throwIfHeld();
    if (this.share >= scarceShare) return;
    this.nextSlot = Math.max(this.nextSlot, clock.elapsed()) + 2 * this.refillMs;
    await pause(this.pace, this.nextSlot - clock.elapsed(), signal);
    this.throwIfHeld();
  }

  observe({ status, headers }: ApiReply): void {
    if (status < 400) this.hold = undefined;
    const limit = Number(headers['ratelimit-limit']);
    const remaining = Number(headers['ratelimit-remaining']);
    if (!(limit > 0 && remaining >= 0)) return;
    this.share = remaining / limit;
    const untilFull = Number(headers['ratelimit-reset']) * 1000 - this.pace.clock.now();
    // Our clock may be off, so the rate that follows from the reset time is bounded.
    if (untilFull > 0 && remaining < limit) {
      this.refillMs = Math.min(untilFull / (limit - remaining), 10_000);
    }
  }

  /** Starts a hold if the error says that further requests are futile for now. */
  failed(error: HetznerError, method: string): HetznerError {
    const { clock, pollMs, syncMs } = this.pace;
    // Requests that were in flight together fail together, and count once.
    if (this.hold && this.hold.until > clock.elapsed()) return this.withWait(error);
    const count = this.hold ? this.hold.count + 1 : 0;
    let wait: number;
    if (error.unauthorized) wait = doubling(20 * syncMs, count, 120 * syncMs);
    else if (error.status === 429) wait = doubling(2 * this.refillMs, count, 4 * syncMs);
    else if (method === 'GET' && error.transient) wait = doubling(pollMs, count, 4 * syncMs);
    else return error;
    this.hold = { error, until: clock.elapsed() + wait, count };
    return this.withWait(error);
  }

  private throwIfHeld(): void {
    if (this.hold && this.hold.until > this.pace.clock.elapsed())
      throw this.withWait(this.hold.error);
  }

  private withWait({ status, code, detail }: HetznerError): HetznerError {
    return new HetznerError(
      status,
      code,
      detail,
      (this.hold?.until ?? 0) - this.pace.clock.elapsed(),
    );
  }
}
