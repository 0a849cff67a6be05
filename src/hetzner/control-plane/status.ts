/** What we publish on a HetznerCluster, as patches. */
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../../kube/clock.ts';
import { withCondition } from '../../kube/conditions.ts';
import type { Balancer } from '../api/model.ts';
import type { Notice } from '../balancer/plan.ts';
import type { RawCondition } from './fields.ts';
import type { HetznerCluster } from './resources.ts';

/** Used wherever CAPH's own conditions are not ours to set. */
export const readyCondition = 'FairleadLoadBalancerReady';
/** Holds a digest of the status that we wrote. One write sets both, so they cannot disagree. */
export const writerCondition = 'FairleadSoleWriter';

export type StatusTarget = { type: 'server'; serverID: number } | { type: 'ip'; ip: string };

export function statusTargets(balancer: Balancer): StatusTarget[] {
  return balancer.targets.map((target) =>
    target.type === 'server'
      ? { type: 'server', serverID: target.id }
      : { type: 'ip', ip: target.ip },
  );
}

type BalancerStatus = Record<string, unknown>;

/** Empty values are null, which a merge patch removes. */
export function balancerStatus(balancer: Balancer, listenPort: number): BalancerStatus {
  const api = balancer.listeners.find((listener) => listener.listen_port === listenPort);
  return {
    id: balancer.id,
    ipv4: balancer.ipv4 ?? null,
    ipv6: balancer.ipv6 ?? null,
    internalIP: balancer.networks[0]?.ip ?? null,
    protected: balancer.protected || null,
    proxyProtocolEnabled: api?.proxyprotocol ? true : null,
    targets: balancer.targets.length > 0 ? statusTargets(balancer) : null,
  };
}

function writerMessage({ id, ipv4, targets }: BalancerStatus): string {
  const text = JSON.stringify([id, ipv4, targets], ['type', 'serverID', 'ip']);
  const digest = createHash('sha256').update(text).digest('hex').slice(0, 12);
  return `Fairlead wrote status.controlPlaneLoadBalancer (digest ${digest})`;
}

export function writtenByAnother({ status }: HetznerCluster): boolean {
  const ours = status.conditions.find(({ type }) => type === writerCondition);
  const current = status.controlPlaneLoadBalancer;
  return (
    ours?.status === 'True' && current !== undefined && ours.message !== writerMessage(current)
  );
}

/** A condition to set: true if `fault` is undefined. */
export interface Verdict {
  type: string;
  fault: Notice | undefined;
  message?: string;
}

export interface Report {
  /** Null removes the field, and undefined leaves it. */
  balancer?: BalancerStatus | null;
  verdicts: Verdict[];
  /** Condition types to remove. */
  drop: string[];
}

function updated(
  conditions: RawCondition[],
  { verdicts, drop }: Report,
  clock: Clock,
  style: 'legacy' | 'current',
): RawCondition[] {
  let result = conditions.filter(({ type }) => !drop.includes(type));
  for (const { type, fault, message = 'All is in order' } of verdicts) {
    const next = fault
      ? { type, status: 'False' as const, reason: fault.reason, message: fault.message }
      : { type, status: 'True' as const, reason: 'Ready', message };
    const severity = fault && style === 'legacy' ? { severity: 'Warning' } : {};
    result = withCondition(result, { ...next, ...severity }, clock);
  }
  return result;
}

/** The status patch for a report, or nothing if the object already says it. */
export function statusPatch(
  { status }: HetznerCluster,
  apiVersion: string,
  given: Report,
  clock: Clock,
): object | undefined {
  const { balancer } = given;
  const signature = balancer && {
    type: writerCondition,
    fault: undefined,
    message: writerMessage(balancer),
  };
  const report = signature ? { ...given, verdicts: [...given.verdicts, signature] } : given;
  const legacy = apiVersion.endsWith('/v1beta1');
  const conditions = updated(status.conditions, report, clock, legacy ? 'legacy' : 'current');
  const stored =
    balancer && Object.fromEntries(Object.entries(balancer).filter(([, value]) => value !== null));
  const sameBalancer =
    balancer === undefined || isDeepStrictEqual(stored, status.controlPlaneLoadBalancer ?? null);
  if (sameBalancer && isDeepStrictEqual(conditions, status.conditions)) return undefined;
  const mirror = updated(status.v1beta2?.conditions ?? [], report, clock, 'current');
  return {
    controlPlaneLoadBalancer: balancer,
    conditions,
    v1beta2: legacy ? { conditions: mirror } : undefined,
  };
}
