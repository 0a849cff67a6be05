import { ApiError, UsageError } from '../../kube/errors.ts';
import { HetznerError } from '../api/errors.ts';
import type { Pace } from '../api/pace.ts';
import { outageNotice } from './notices.ts';
import type { Notice, Plan } from './plan.ts';
import type { Preview } from './present.ts';

/** There is no token to ask Hetzner with. The message says where one should be. */
export class MissingToken extends Error {}

/** The notice for an error that is about access to Hetzner. Any other error is thrown on. */
export function accessNotice(error: unknown, tokenSource: string): Notice {
  if (error instanceof HetznerError) return outageNotice(error, tokenSource);
  if (!(error instanceof MissingToken || error instanceof UsageError)) throw error;
  return { level: 'fault', reason: 'HetznerSecretUnreachable', message: error.message };
}

/** Plans for a read-only command, which reports what it could not see and goes on. */
export async function preview(plan: () => Promise<Plan>, tokenSource: string): Promise<Preview> {
  try {
    return await plan();
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 403)) {
      return { unseen: accessNotice(error, tokenSource) };
    }
    return { unseen: { level: 'fault', reason: 'Forbidden', message: error.message } };
  }
}

/** A mended token is noticed soon, while the client keeps a refused one from being sent again. */
export function accessRetryMs(error: unknown, { syncMs }: Pace): number {
  if (!(error instanceof HetznerError) || error.unauthorized) return syncMs / 2;
  return error.retryAfterMs || syncMs;
}
