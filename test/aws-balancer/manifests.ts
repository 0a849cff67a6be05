import { prefixed } from '../../lab/aws/balancers/samples.ts';
import { kinds } from '../../lab/aws/balancers/team.ts';

export const nlb = (values) => prefixed('service.beta.kubernetes.io/aws-load-balancer-', values);
export const alb = (values) => prefixed('alb.ingress.kubernetes.io/', values);
export const port = (port, protocol = 'TCP') => ({
  name: `${protocol.toLowerCase()}-${port}`,
  port,
  protocol,
  targetPort: 8080,
});
export const balanced = { type: 'LoadBalancer', loadBalancerClass: 'service.k8s.aws/nlb' };

/** Adds the Service `web` with an NLB, and returns its pod's target. */
export const addNlbService = (team, annotations = {}, spec = {}) =>
  team.addBackend(
    'web',
    { ...balanced, ...spec },
    { annotations: nlb({ 'nlb-target-type': 'ip', ...annotations }) },
  );

export const backend = (name) => ({ service: { name, port: { number: 80 } } });

/** From `{ '/path': 'service' }`. A path may begin with a host, and `=` at its end makes it exact. */
export const rules = (paths) =>
  Object.entries(paths).map(([text, service]) => {
    const [, host, path, exact] = /^([^/]*)([^=]*)(=?)$/.exec(text);
    return {
      host: host || undefined,
      http: { paths: [{ path, pathType: exact ? 'Exact' : 'Prefix', backend: backend(service) }] },
    };
  });

export const addIngress = (team, name, paths, annotations = {}, spec = {}, metadata = {}) =>
  team.create(
    'Ingress',
    name,
    { ingressClassName: 'alb', rules: rules(paths), ...spec },
    { annotations: alb({ 'target-type': 'ip', ...annotations }), ...metadata },
  );

export const setPaths = (team, name, paths) =>
  team.patch('Ingress', name, { spec: { rules: rules(paths) } });

export const listener = (protocol, port, more = {}) => ({
  name: `${protocol.toLowerCase()}-${port}`,
  protocol,
  port,
  ...more,
});
export const to = (name, more = {}) => ({ name, port: 80, ...more });

/** Adds the Gateway `web`, with a configuration `web` under which targets are pods. */
export async function addGateway(
  team,
  gatewayClassName,
  listeners,
  configuration = {},
  metadata = {},
) {
  await team.create('GroupConfig', 'pods', { defaultConfiguration: { targetType: 'ip' } });
  await team.create('BalancerConfig', 'web', {
    defaultTargetGroupConfiguration: { name: 'pods' },
    ...configuration,
  });
  const parametersRef = {
    group: 'gateway.k8s.aws',
    kind: 'LoadBalancerConfiguration',
    name: 'web',
  };
  await team.create(
    'Gateway',
    'web',
    { gatewayClassName, listeners, infrastructure: { parametersRef } },
    metadata,
  );
}

export const addRoute = (team, kind, name, rules, spec = {}) =>
  team.create(kind, name, { parentRefs: [{ name: 'web' }], rules, ...spec });

export const addIngressClass = ({ api }) =>
  api.create(kinds.IngressClass, {
    metadata: { name: 'alb' },
    spec: { controller: 'ingress.k8s.aws/alb' },
  });

export async function addGatewayClasses({ api }) {
  for (const name of ['alb', 'nlb']) {
    await api.create(kinds.GatewayClass, {
      metadata: { name },
      spec: { controllerName: `gateway.k8s.aws/${name}` },
    });
  }
}

/**
 * One story for each kind of owner, which is named `web`. `create` and `change` give what should
 * then happen to requests. The change replaces a listener and a target group.
 */
export const stories = [
  {
    kind: 'Service',
    async create(team) {
      const web = await addNlbService(team, {
        attributes: 'load_balancing.cross_zone.enabled=true',
      });
      return {
        web,
        expected: [
          [{}, web],
          [{ port: 81 }, 'blocked'],
        ],
      };
    },
    async change(team, { web }) {
      await team.patch('Service', 'web', { spec: { ports: [port(81)] } });
      return [
        [{}, 'blocked'],
        [{ port: 81 }, web],
      ];
    },
  },
  {
    kind: 'Ingress',
    async create(team) {
      const [web, api] = [await team.addBackend('web'), await team.addBackend('api')];
      await addIngress(team, 'web', { '/shop': 'web' }, { scheme: 'internet-facing' });
      return {
        api,
        expected: [
          [{ path: '/shop/cart' }, web],
          [{ path: '/shopping' }, '404'],
        ],
      };
    },
    async change(team, { api }) {
      const metadata = { annotations: alb({ 'listen-ports': '[{"HTTP": 81}]' }) };
      await team.patch('Ingress', 'web', { metadata, spec: { rules: rules({ '/api': 'api' }) } });
      return [
        [{ path: '/shop' }, 'blocked'],
        [{ port: 81, path: '/api' }, api],
        [{ port: 81, path: '/shop' }, '404'],
      ];
    },
  },
  {
    kind: 'Gateway',
    async create(team) {
      const [web, api] = [await team.addBackend('web'), await team.addBackend('api')];
      await addRoute(team, 'HTTPRoute', 'web', [{ backendRefs: [to('web')] }]);
      await addGateway(team, 'alb', [listener('HTTP', 80)]);
      return { api, expected: [[{}, web]] };
    },
    async change(team, { api }) {
      await team.patch('HTTPRoute', 'web', { spec: { rules: [{ backendRefs: [to('api')] }] } });
      await team.patch('Gateway', 'web', { spec: { listeners: [listener('HTTP', 81)] } });
      return [
        [{}, 'blocked'],
        [{ port: 81 }, api],
      ];
    },
  },
];
