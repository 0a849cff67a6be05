import type { Api } from '../kube/api.ts';
import type { Recorder } from '../kube/events.ts';
import type { Pace } from './api/pace.ts';
import type { Projects } from './api/project.ts';

/** What both reconcilers work with. A simulation can supply all of it from memory. */
export interface Context {
  api: Api;
  events: Recorder;
  projects: Projects;
  pace: Pace;
  /** Ends with the term of leadership. */
  signal: AbortSignal;
}

/** The reconciler of one object, with what it remembers about it. */
export interface Session {
  /** Set when its inputs change, which may be in the middle of a reconcile. */
  outdated: boolean;
  /** Returns how soon it wants to run again, if before the next look for drift. */
  reconcile(): Promise<number | undefined>;
}

export function soonest(...waits: (number | undefined)[]): number | undefined {
  const given = waits.filter((wait) => wait !== undefined);
  return given.length > 0 ? Math.min(...given) : undefined;
}
