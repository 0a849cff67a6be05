/** The variables of Hetzner's own tools, read with their meanings. */
import { readFileSync } from 'node:fs';
import type * as z from 'zod';
import { UsageError } from '../kube/errors.ts';
import type { RobotLogin } from './api/robot.ts';
import { booleanText, durationText, parseOptions } from './service/annotations.ts';
import type { Options } from './service/annotations.ts';

type Variables = Record<string, string | undefined>;

export interface Environment {
  cloudEndpoint: string;
  robotEndpoint: string;
  servicesEnabled: boolean;
  /** The private network of Service balancers, by id or name. */
  network: string | undefined;
  robotEnabled: boolean;
  robotCacheMs: number;
  /** What a Service gets where it has no annotation. */
  defaults: Options;
  /** Credentials are read on each use, because a mounted file may be rotated. */
  token(): string | undefined;
  robotLogin(): RobotLogin | undefined;
}

/** The annotation that each HCLOUD_LOAD_BALANCERS_ variable is the default of. */
const defaultVariables: Record<string, string> = {
  location: 'LOCATION',
  'network-zone': 'NETWORK_ZONE',
  type: 'TYPE',
  'algorithm-type': 'ALGORITHM_TYPE',
  'use-private-ip': 'USE_PRIVATE_IP',
  'uses-proxyprotocol': 'USES_PROXYPROTOCOL',
  'ipv6-disabled': 'DISABLE_IPV6',
  'disable-private-ingress': 'DISABLE_PRIVATE_INGRESS',
  'disable-public-network': 'DISABLE_PUBLIC_NETWORK',
  'health-check-interval': 'HEALTH_CHECK_INTERVAL',
  'health-check-timeout': 'HEALTH_CHECK_TIMEOUT',
  'health-check-retries': 'HEALTH_CHECK_RETRIES',
};

function text(variables: Variables, name: string): string | undefined {
  const value = variables[name]?.trim();
  return value === '' ? undefined : value;
}

function secret(variables: Variables, name: string): string | undefined {
  const file = text(variables, `${name}_FILE`);
  if (text(variables, name) !== undefined || file === undefined) return text(variables, name);
  try {
    return text({ [name]: readFileSync(file, 'utf8') }, name);
  } catch (error) {
    const code = (error as NodeJS.ErrnoException).code ?? 'error';
    throw new UsageError(`${name}_FILE names a file that cannot be read (${code})`, {
      cause: error,
    });
  }
}

function parsed<T>(variables: Variables, name: string, schema: z.ZodType<T>, fallback: string): T {
  const result = schema.safeParse(text(variables, name) ?? fallback);
  if (result.success) return result.data;
  throw new UsageError(`${name} ${result.error.issues[0]?.message ?? 'is not valid'}`);
}

function endpoint(variables: Variables, name: string, fallback: string): string {
  const url = text(variables, name) ?? fallback;
  if (/^https?:\/\//.test(url) && URL.canParse(url)) return url;
  throw new UsageError(`${name} must be an http or https URL`);
}

/** Throws an error that names the variable if one is malformed. */
export function readEnvironment(variables: Variables): Environment {
  const nameOf = (key: string): string => `HCLOUD_LOAD_BALANCERS_${defaultVariables[key] ?? ''}`;
  const given = Object.keys(defaultVariables).flatMap((key): [string, string][] => {
    const value = text(variables, nameOf(key));
    return value === undefined ? [] : [[key, value]];
  });
  const defaults = parseOptions(Object.fromEntries(given), nameOf);
  if ('error' in defaults) throw new UsageError(defaults.error);
  return {
    cloudEndpoint: endpoint(variables, 'HCLOUD_ENDPOINT', 'https://api.hetzner.cloud/v1'),
    robotEndpoint: endpoint(variables, 'ROBOT_ENDPOINT', 'https://robot-ws.your-server.de'),
    servicesEnabled: parsed(variables, 'HCLOUD_LOAD_BALANCERS_ENABLED', booleanText, 'true'),
    network: text(variables, 'HCLOUD_NETWORK'),
    robotEnabled: parsed(variables, 'ROBOT_ENABLED', booleanText, 'false'),
    robotCacheMs: 1000 * parsed(variables, 'ROBOT_CACHE_TIMEOUT', durationText, '5m'),
    defaults: defaults.options,
    token: () => secret(variables, 'HCLOUD_TOKEN'),
    robotLogin() {
      const user = secret(variables, 'ROBOT_USER');
      const password = secret(variables, 'ROBOT_PASSWORD');
      return user !== undefined && password !== undefined ? { user, password } : undefined;
    },
  };
}
