import type { NetworkingSpec } from '../spec.ts';
import { parseSource } from './source.ts';

/** Marks the rules that bindings own. It is the AWS Load Balancer Controller's marker too. */
export const ownedDescription = 'elbv2.k8s.aws/targetGroupBinding=shared';

/** One inbound rule of a security group. */
export interface Rule {
  protocol: string;
  from: number;
  to: number;
  /** A CIDR in canonical form, or a security group ID. */
  source: string;
}

export interface ExistingRule extends Rule {
  description: string;
}

export const describeRule = ({ protocol, from, to, source }: Rule): string =>
  `${protocol} ${from === to ? from : `${from}-${to}`} from ${source}`;

export const isOwned = (rule: ExistingRule): boolean => rule.description.includes(ownedDescription);

const alike = (a: Rule, b: Rule): boolean => a.source === b.source && a.protocol === b.protocol;
export const covers = (a: Rule, b: Rule): boolean =>
  alike(a, b) && a.from <= b.from && a.to >= b.to;
export const overlaps = (a: Rule, b: Rule): boolean =>
  alike(a, b) && a.from <= b.to && a.to >= b.from;

export const distinct = (rules: Rule[]): Rule[] => [
  ...new Map(rules.map((rule) => [describeRule(rule), rule])).values(),
];

/** The rules that `spec` asks for. `portsNamed` resolves a port name; `undefined` is every port. */
export function rulesFor(
  spec: NetworkingSpec | undefined,
  portsNamed: (name: string) => (number | undefined)[],
): Rule[] {
  return (spec?.ingress ?? []).flatMap(({ from, ports }) => {
    const sources = from.flatMap((peer) => parseSource(peer) ?? []);
    return (ports.length > 0 ? ports : [{}]).flatMap(({ protocol = 'TCP', port }) =>
      (typeof port === 'string' ? portsNamed(port) : [port]).flatMap((number) =>
        sources.map((source) => ({
          protocol: protocol.toLowerCase(),
          from: number ?? 0,
          to: number ?? 65535,
          source,
        })),
      ),
    );
  });
}

/** Rules from one security group become one range, because a group holds only 60 rules. */
export function mergeRanges(rules: Rule[]): Rule[] {
  const merged = new Map<string, Rule>();
  for (const rule of rules) {
    const key = rule.source.startsWith('sg-')
      ? `${rule.source} ${rule.protocol}`
      : describeRule(rule);
    const { from, to } = merged.get(key) ?? rule;
    merged.set(key, { ...rule, from: Math.min(from, rule.from), to: Math.max(to, rule.to) });
  }
  return [...merged.values()];
}

export interface RulePlan {
  grant: Rule[];
  /** To be carried out after `grant`. */
  revoke: ExistingRule[];
  /** Owned rules that nobody asks for, and that stay because somebody may need them. */
  retained: ExistingRule[];
}

/** Plans one security group. An owned rule that overlaps one in `spared` goes only for a wider one. */
export function planRules(
  existing: ExistingRule[],
  wanted: Rule[],
  spared: readonly Rule[],
): RulePlan {
  const wantedNames = new Set(wanted.map(describeRule));
  const presentNames = new Set(existing.map(describeRule));
  const stale = existing.filter((rule) => isOwned(rule) && !wantedNames.has(describeRule(rule)));
  const retained = stale.filter(
    (rule) =>
      !wanted.some((each) => covers(each, rule)) && spared.some((each) => overlaps(rule, each)),
  );
  return {
    grant: wanted.filter(
      (rule) =>
        !presentNames.has(describeRule(rule)) && !retained.some((each) => covers(each, rule)),
    ),
    revoke: stale.filter((rule) => !retained.includes(rule)),
    retained,
  };
}
