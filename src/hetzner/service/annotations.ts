/** The annotations of Hetzner's cloud controller, read with its meanings. */
import * as z from 'zod';
import { parseSelector } from './selector.ts';

export const annotationPrefix = 'load-balancer.hetzner.cloud/';

export const booleanText = z.stringbool({
  truthy: ['true', 't', '1'],
  falsy: ['false', 'f', '0'],
  error: 'must be true or false',
});

const unitSeconds: Record<string, number> = { ms: 0.001, s: 1, m: 60, h: 3600 };

/** A duration as Go writes it, such as 1m30s, in seconds. */
export const durationText = z
  .string()
  .regex(/^(0|(\d+(\.\d+)?(ms|s|m|h))+)$/, 'must be a duration such as 15s')
  .transform((text) =>
    [...text.matchAll(/([\d.]+)([a-z]+)/g)].reduce(
      (sum, [, count, unit = '']) => sum + Number(count) * (unitSeconds[unit] ?? 0),
      0,
    ),
  );

function between(min: number, max: number, unit = ''): z.ZodNumber {
  const error = `must be a whole number from ${min} to ${max}${unit}`;
  return z.number({ error }).int({ error }).min(min, { error }).max(max, { error });
}

function oneOf<const T extends readonly [string, ...string[]]>(values: T): z.ZodType<T[number]> {
  const error = `must be one of ${values.join(', ')}`;
  return z.string().toLowerCase().pipe(z.enum(values, { error }));
}

const numberText = z.string().transform(Number);
const protocol = oneOf(['tcp', 'http', 'https']);

const schema = z
  .object({
    location: z.string(),
    'network-zone': z.string(),
    name: z.string().min(1, 'must not be empty').max(128, 'must be at most 128 characters'),
    type: z.string().min(1, 'must not be empty').toLowerCase(),
    'algorithm-type': oneOf(['round_robin', 'least_connections']),
    'use-private-ip': booleanText,
    'uses-proxyprotocol': booleanText,
    hostname: z
      .string()
      .toLowerCase()
      .regex(/^(?![\d.]+$)[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/, {
        error: 'must be a DNS name',
      }),
    'ipv6-disabled': booleanText,
    'disable-private-ingress': booleanText,
    'disable-public-network': booleanText,
    'node-selector': z.string().transform((text, context) => {
      const selector = parseSelector(text);
      if (!selector) context.addIssue('must be a label selector such as role=edge');
      return selector ?? z.NEVER;
    }),
    protocol,
    'http-certificates': z
      .string()
      .transform((text) => text.split(',').flatMap((each) => each.trim() || [])),
    'http-redirect-http': booleanText,
    'health-check-protocol': protocol,
    'health-check-port': numberText.pipe(between(1, 65535)),
    'health-check-interval': durationText.pipe(between(3, 60, ' seconds')),
    'health-check-timeout': durationText.pipe(between(1, 60, ' seconds')),
    'health-check-retries': numberText.pipe(between(1, 5)),
    'health-check-http-path': z.string().max(256, 'must be at most 256 characters'),
  })
  .partial();

export type Options = z.infer<typeof schema>;

/** Reads options from text. `nameOf` gives the name under which the user wrote one. */
export function parseOptions(
  texts: Record<string, string>,
  nameOf: (key: string) => string,
): { options: Options } | { error: string } {
  const trimmed = Object.entries(texts).map(([key, text]) => [key, text.trim()]);
  const result = schema.safeParse(Object.fromEntries(trimmed));
  if (result.success) return { options: result.data };
  const problems = result.error.issues.map(({ path, message }) => {
    const key = String(path[0]);
    return `${nameOf(key)} ${message}, not ${JSON.stringify(texts[key]?.slice(0, 80))}`;
  });
  return { error: [...new Set(problems)].join('; ') };
}

// Older versions of Hetzner's controller wrote these for information.
const informational = ['id', 'ipv4', 'ipv6'];

export function readAnnotations(
  annotations: Record<string, string>,
  defaults: Options,
): ({ options: Options } | { error: string }) & { unsupported: string[] } {
  const texts = Object.fromEntries(
    Object.entries(annotations)
      .filter(([key]) => key.startsWith(annotationPrefix))
      .map(([key, text]) => [key.slice(annotationPrefix.length), text]),
  );
  const unsupported = Object.keys(texts)
    .filter((key) => !Object.hasOwn(schema.shape, key) && !informational.includes(key))
    .map((key) => annotationPrefix + key);
  const parsed = parseOptions(texts, (key) => annotationPrefix + key);
  if ('error' in parsed) return { ...parsed, unsupported };
  return { options: { ...defaults, ...parsed.options }, unsupported };
}
