import type { Process } from '../../lab/process.ts';
import type { Column } from '../settings.ts';

export const namespace = 'bench';
export const poolRange = '198.18.0.0/15';

export interface Running {
  /** Unset for the floor, which runs inside the benchmark. */
  readonly process?: Process;
  stop(): Promise<void>;
}

/** Something that gives Services addresses from `poolRange`. Starting waits for nothing. */
export interface Contender {
  readonly column: Column;
  startController(): Promise<Running>;
  readonly startSpeaker?: () => Promise<Running>;
  readonly startFirewall?: () => Promise<Running>;
}

export function runningAs(process: Process): Running {
  return { process, stop: () => process.stop('SIGKILL') };
}
