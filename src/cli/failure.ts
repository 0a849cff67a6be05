import { hasStatus, messageOf, UnreachableError } from '../kube/errors.ts';

/** One line that says what went wrong and what to do. */
export function describeFailure(error: unknown): string {
  const message = messageOf(error).replace(/\s*\n\s*/g, ' ');
  if (error instanceof UnreachableError) return `${message}; check --kubeconfig and --context`;
  if (hasStatus(error, 401)) return 'the API server refused the credentials; renew your kubeconfig';
  if (hasStatus(error, 403)) return `${message}; ask a cluster administrator for that right`;
  if (hasStatus(error, 404) && !/" not found$/.test(message)) {
    return "the cluster lacks a resource that this command needs; install Fairlead's CRDs";
  }
  return message;
}
