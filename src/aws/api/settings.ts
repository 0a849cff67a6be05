export type AwsService = 'elbv2' | 'ec2' | 'sts';

export interface RateRule {
  service: AwsService;
  actions: RegExp;
  /** Calls a second. */
  rate: number;
  burst: number;
}

/** The first match applies. The figures stay under AWS's default quotas. */
export const defaultRates: RateRule[] = [
  { service: 'elbv2', actions: /^(Register|Deregister)Targets$/, rate: 4, burst: 20 },
  { service: 'elbv2', actions: /^Describe/, rate: 50, burst: 200 },
  { service: 'elbv2', actions: /./, rate: 10, burst: 40 },
  { service: 'ec2', actions: /^Describe/, rate: 20, burst: 100 },
  { service: 'ec2', actions: /./, rate: 5, burst: 50 },
  { service: 'sts', actions: /./, rate: 50, burst: 100 },
];

/** By the SDK's service ID, in lower case and without spaces. */
const services: Record<string, AwsService | undefined> = {
  elasticloadbalancingv2: 'elbv2',
  elbv2: 'elbv2',
  ec2: 'ec2',
  sts: 'sts',
};
/** Services that the AWS Load Balancer Controller calls and Fairlead does not. */
const uncalled =
  /^(acm|acmpca|waf|wafv2|wafregional|shield|resourcegroupstaggingapi|globalaccelerator|route53)$/;

function serviceNamed(name: string): AwsService | undefined {
  const id = name.toLowerCase().replace(/[\s-]/g, '');
  if (services[id] ?? uncalled.test(id)) return services[id];
  throw new Error(`"${name}" is not a known service: use elbv2, ec2 or sts`);
}

const entries = (text: string): string[] =>
  text
    .split(',')
    .map((each) => each.trim())
    .filter(Boolean);

/** Parses `service:regex=rate:burst,...`. */
export function parseRates(text: string): RateRule[] {
  return entries(text).flatMap((entry) => {
    const [, name, pattern, rate, burst] = /^([^:]+):(.+)=([\d.]+):(\d+)$/.exec(entry) ?? [];
    if (!name || !pattern || !(Number(rate) > 0) || !(Number(burst) >= 1)) {
      throw new Error(`"${entry}" is not service:regex=rate:burst with a rate and burst above 0`);
    }
    const service = serviceNamed(name);
    return service
      ? [{ service, actions: new RegExp(pattern), rate: Number(rate), burst: Number(burst) }]
      : [];
  });
}

/** Parses `service=URL,...`. */
export function parseEndpoints(text: string): Partial<Record<AwsService, string>> {
  const endpoints: Partial<Record<AwsService, string>> = {};
  for (const entry of entries(text)) {
    const [, name, url] = /^([^=]+)=(https?:\/\/.+)$/.exec(entry) ?? [];
    if (!name || !url || !URL.canParse(url)) throw new Error(`"${entry}" is not service=URL`);
    const service = serviceNamed(name);
    if (service) endpoints[service] = url;
  }
  return endpoints;
}
