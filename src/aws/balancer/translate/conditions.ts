import type { RuleCondition } from '@aws-sdk/client-elastic-load-balancing-v2';

export const hostCondition = (host: string): RuleCondition => ({
  Field: 'host-header',
  HostHeaderConfig: { Values: [host] },
});

export const pathCondition = (patterns: string[]): RuleCondition => ({
  Field: 'path-pattern',
  PathPatternConfig: { Values: patterns },
});

/** A prefix matches whole path segments: `/a` takes `/a` and `/a/b`, but not `/ab`. */
export function prefixPatterns(prefix: string): string[] {
  const stem = prefix.replace(/\/$/, '');
  return stem ? [stem, `${stem}/*`] : ['/*'];
}

/** Whether every host that `inner` matches is matched by `outer`. Unset matches any host. */
export function hostCovers(outer: string | undefined, inner: string | undefined): boolean {
  if (outer === undefined || outer === inner) return true;
  return outer.startsWith('*.') && inner !== undefined && inner.endsWith(outer.slice(1));
}

/** Sorts exact hosts first, then wildcards, then none; among equals, the longer name. */
export function compareHosts(a: string | undefined, b: string | undefined): number {
  const rank = (host?: string): number => (!host ? 0 : host.startsWith('*') ? 1 : 2);
  const labels = (host = ''): number => host.split('.').length;
  return rank(b) - rank(a) || labels(b) - labels(a) || (b ?? '').length - (a ?? '').length;
}
