import { healthOf, targetKey } from '../api/model.ts';
import type { Balancer, CloudServer, LiveTarget, Target } from '../api/model.ts';
import type { Candidate, Change, Notice, Step } from '../balancer/plan.ts';
import { orderMoves, overflowNotices, someOf } from '../balancer/targets.ts';
import type { Detachment, Refused } from '../balancer/targets.ts';
import type { NodeClaim } from './nodes.ts';

export interface TargetFacts {
  claims: NodeClaim[];
  /** The cloud servers that are attached by another address than the one now asked for. */
  servers: ReadonlyMap<number, CloudServer>;
  network: number | undefined;
  refused: Refused;
  /** Whether a target has waited long enough for a healthy replacement. */
  overdue(key: string): boolean;
}

export interface TargetPlan {
  changes: Change[];
  candidates: Candidate[];
  notices: Notice[];
  /** The keys of targets that wait for a healthy replacement. */
  retiring: string[];
}

type Selected = NodeClaim & { target: Target };

function problemNotices(claims: NodeClaim[]): Notice[] {
  const problems = new Set(claims.flatMap(({ problem }) => problem ?? []));
  return [...problems].map((problem) => {
    const affected = claims.filter((claim) => claim.problem === problem);
    return {
      level: problem === 'RobotUnavailable' ? 'fault' : 'warning',
      reason: problem,
      message: `Node ${someOf(affected.map(({ node }) => node.name))} is not added: ${affected[0]?.reason ?? ''}.`,
    };
  });
}

/** Whether a server is attached by its public address and wanted by its private one, or back. */
export function isMisrouted(live: LiveTarget, wanted: Target | undefined): boolean {
  return live.type === 'server' && wanted?.type === 'server' && live.privateIp !== wanted.privateIp;
}

function canReach(target: Target, { servers, network }: TargetFacts): boolean {
  const server = target.type === 'server' ? servers.get(target.id) : undefined;
  if (!server || target.type !== 'server') return false;
  return target.privateIp ? server.networks.some((id) => id === network) : server.hasPublicIpv4;
}

/** Decides which targets a Service's balancer should gain and lose. */
export function planTargets(balancer: Balancer, facts: TargetFacts): TargetPlan {
  const { claims, network } = facts;
  const live = new Map(balancer.targets.map((target) => [targetKey(target), target]));
  const selected = new Map(
    claims
      .filter((one): one is Selected => !!one.target)
      .map((one) => [targetKey(one.target), one]),
  );
  const owners = new Map(claims.flatMap((claim) => claim.keys.map((key) => [key, claim] as const)));
  const joins: Step[] =
    network === undefined || balancer.networks.some((each) => each.network === network)
      ? []
      : [{ kind: 'attachNetwork', network }];
  const attachments = [...selected]
    .filter(([key]) => !live.has(key))
    .map(([, { node, target, reason }]) => ({ target, reason: `node ${node.name}: ${reason}` }));
  const healthy = [...live].flatMap(([key, target]) =>
    selected.has(key) && healthOf(target) === 'healthy' ? [key] : [],
  );
  const robotSilent = claims.some(({ problem }) => problem === 'RobotUnavailable');
  const retiring: string[] = [];

  /** A target that serves goes once another does, no other is wanted, or its time is up. */
  const mayGo = (key: string, target: LiveTarget): boolean => {
    const alone = selected.size === (selected.has(key) ? 1 : 0);
    if (alone || healthOf(target) === 'unhealthy' || healthy.some((other) => other !== key)) {
      return true;
    }
    retiring.push(key);
    return facts.overdue(key);
  };

  const detachments: Detachment[] = [];
  const held: Detachment[] = [];
  const extras: Candidate[] = [];
  const notices = problemNotices(claims);
  let reroute: Change[] = [];
  for (const [key, target] of live) {
    const wanted = selected.get(key);
    if (wanted) {
      if (!isMisrouted(target, wanted.target)) continue;
      if (!canReach(wanted.target, facts)) {
        const message = `Node ${wanted.node.name} stays attached as it is: its server lacks the address that use-private-ip asks for.`;
        notices.push({ level: 'warning', reason: 'NoTargetAddress', message });
      } else if (reroute.length === 0 && mayGo(key, target)) {
        // A server is on a balancer once, so it leaves before it returns: one at a time.
        const reason = `node ${wanted.node.name}: use-private-ip has changed`;
        const detach: Change = { kind: 'detach', target, reason, needs: joins };
        reroute = [detach, { kind: 'attach', target: wanted.target, reason, needs: [detach] }];
      }
      continue;
    }
    const owner = owners.get(key);
    const health = healthOf(target);
    const base = { owner: owner?.node.name, target, health };
    if (owner?.problem && owner.problem !== 'ServerNotFound') {
      extras.push({ ...base, wanted: true, reason: `it is kept, though ${owner.reason}` });
    } else if (!owner && robotSilent && target.type === 'ip') {
      extras.push({ ...base, wanted: true, reason: 'it is kept until Robot answers' });
    } else if (!owner || owner.node.deleting) {
      const reason = owner?.reason ?? 'it is no node of this cluster';
      extras.push({ ...base, wanted: false, reason });
      detachments.push({ target, reason, urgent: owner !== undefined || health !== 'healthy' });
    } else {
      const reason = owner.target ? 'it is now reached by another address' : owner.reason;
      extras.push({ ...base, wanted: false, reason });
      const move = { target, reason: `node ${owner.node.name}: ${reason}`, urgent: false };
      (mayGo(key, target) ? detachments : held).push(move);
    }
  }

  let moves = orderMoves(balancer, attachments, detachments, facts.refused);
  // A full balancer can get no replacement until something leaves, so half of them swap first.
  if (attachments.length > 0 && moves.overflow.length === attachments.length) {
    const untried = ![...selected.keys()].some((key) => live.has(key));
    const batch = untried ? held.slice(0, Math.min(attachments.length, held.length >> 1)) : [];
    moves = orderMoves(balancer, attachments, [...detachments, ...batch], facts.refused);
  }
  const overflow = moves.overflow.map(targetKey);
  const candidates = claims
    .filter(({ node, target }) => target ?? !extras.some(({ owner }) => owner === node.name))
    .map(({ node, target, reason }): Candidate => {
      const key = target ? targetKey(target) : '';
      const present = live.get(key);
      return {
        owner: node.name,
        target,
        wanted: target !== undefined,
        health: present && healthOf(present),
        reason: overflow.includes(key) ? 'the load balancer is full' : reason,
      };
    });
  const leftOut = overflow.map((key) => selected.get(key)?.node.name ?? key);
  return {
    changes: [...moves.changes, ...reroute],
    candidates: [...candidates, ...extras],
    notices: [...notices, ...(held.length > 0 ? [] : overflowNotices(balancer, leftOut))],
    retiring,
  };
}
