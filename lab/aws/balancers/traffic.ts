/** Works out where a connection or a request would end, from what the stand-in holds. No packet is sent. */
import type * as elb from '@aws-sdk/client-elastic-load-balancing-v2';
import ipaddr from 'ipaddr.js';
import type { Rule } from '../account.ts';
import { byPriority } from './rules.ts';
import type { Balancers } from './state.ts';

export interface Request {
  port?: number;
  protocol?: 'tcp' | 'udp';
  from?: string;
  host?: string;
  /** May have a query. */
  path?: string;
  method?: string;
  headers?: Record<string, string>;
}

function isLike(pattern: string, text: string): boolean {
  const source = pattern
    .replace(/[^\w*?]/g, '\\$&')
    .replaceAll('*', '.*')
    .replaceAll('?', '.');
  return new RegExp(`^${source}$`).test(text);
}

function holds(
  condition: elb.RuleCondition,
  { host = 'unknown.test', path = '/', method = 'GET', headers = {} }: Request,
): boolean {
  const url = new URL(path, 'http://any');
  const {
    HostHeaderConfig,
    PathPatternConfig,
    HttpHeaderConfig,
    HttpRequestMethodConfig,
    QueryStringConfig,
  } = condition;
  if (QueryStringConfig) {
    return (
      QueryStringConfig.Values?.some(({ Key = '', Value = '' }) =>
        url.searchParams.getAll(Key).some((value) => isLike(Value, value)),
      ) ?? false
    );
  }
  const config: { Values?: string[]; RegexValues?: string[] } =
    HostHeaderConfig ?? PathPatternConfig ?? HttpHeaderConfig ?? HttpRequestMethodConfig ?? {};
  const text = HostHeaderConfig
    ? host
    : PathPatternConfig
      ? url.pathname
      : HttpHeaderConfig
        ? headers[HttpHeaderConfig.HttpHeaderName ?? '']
        : method;
  if (text === undefined) return false;
  return (
    (config.Values ?? []).some((value) => isLike(value, text)) ||
    (config.RegexValues ?? []).some((value) => new RegExp(value).test(text))
  );
}

const opens = (rule: Rule, protocol: string, port: number): boolean =>
  rule.protocol === protocol && (rule.from ?? 0) <= port && port <= (rule.to ?? 0);

/**
 * `blocked`, `refused`, a status, a redirect, or the targets that take the traffic, such as
 * `10.0.1.5:8080`. Several groups read `9x 10.0.1.5:8080 | 1x 10.0.1.6:8080`.
 */
export function follow(
  state: Balancers,
  dnsName: string | undefined,
  request: Request = {},
): string {
  const { port = 80, protocol = 'tcp', from = '198.51.100.7' } = request;
  const balancer = state.byDnsName(dnsName);
  if (!balancer) return 'no such host';
  const client = ipaddr.parse(from);
  const admits = (rule: Rule): boolean =>
    opens(rule, protocol, port) &&
    ipaddr.isValidCIDR(rule.source) &&
    rule.source.includes(':') === from.includes(':') &&
    client.match(ipaddr.parseCIDR(rule.source));
  const guards = balancer.description.SecurityGroups ?? [];
  if (
    guards.length > 0 &&
    !guards.some((id) => state.account.securityGroups.get(id)?.rules.some(admits))
  )
    return 'blocked';

  const carries = (name = ''): boolean =>
    protocol === 'udp' ? name.endsWith('UDP') : name !== 'UDP';
  const listener = balancer.listeners.find(
    ({ description }) => description.Port === port && carries(description.Protocol),
  );
  if (!listener) return 'refused';
  const rule = byPriority(listener).find(({ Conditions = [] }) =>
    Conditions.every((condition) => holds(condition, request)),
  );
  const outcomes = (rule?.Actions ?? listener.description.DefaultActions ?? []).map((action) => {
    const { FixedResponseConfig, RedirectConfig: to, ForwardConfig } = action;
    if (to)
      return `${to.StatusCode?.slice(5) ?? ''} ${to.Protocol ?? ''}://${to.Host ?? ''}:${to.Port ?? ''}`;
    if (!ForwardConfig) return FixedResponseConfig?.StatusCode ?? action.Type;
    const shares = (ForwardConfig.TargetGroups ?? []).filter(({ Weight }) => Weight !== 0);
    return shares
      .map(({ TargetGroupArn = '', Weight = 1 }) => ({
        Weight,
        targets: state.account.targetGroups.get(TargetGroupArn)?.targets().join() || 'no target',
      }))
      .sort((a, b) => a.targets.localeCompare(b.targets))
      .map(({ Weight, targets }) => (shares.length > 1 ? `${Weight}x ${targets}` : targets))
      .join(' | ');
  });
  return outcomes.join(', then ');
}
