/** Which stacks there are, what each asks for, and which ones a change in the cluster concerns. */
import { translateGateway } from './gateway/translate.ts';
import { stackIdsOf } from './ingress/class.ts';
import { translateIngresses } from './ingress/translate.ts';
import type { Desired, Scheme, Settings } from './model.ts';
import { hasFinalizer, keyOf } from './objects.ts';
import type { Cached, Ingress, Service } from './objects.ts';
import { isClaimed, serviceFinalizer } from './service/claim.ts';
import { translateService } from './service/translate.ts';
import { gatewaysOfRoute } from './sources.ts';
import type { Sources } from './sources.ts';
import { stackKey } from './stack.ts';
import type { OwnerKind, Stack } from './stack.ts';

export const ownerKindOf = ({ family }: Stack): OwnerKind =>
  family === 'service' || family === 'ingress' ? family : 'gateway';

export function translateStack(
  stack: Stack,
  sources: Sources,
  settings: Settings,
  liveScheme?: Scheme,
): Desired {
  const { inputs } = sources;
  switch (ownerKindOf(stack)) {
    case 'service':
      return translateService(stack, sources.services.store.get(stack.id), settings, liveScheme);
    case 'ingress':
      return translateIngresses(
        stack,
        sources.ingresses.store.by('stack', stack.id),
        inputs,
        settings,
        liveScheme,
      );
    case 'gateway':
      return translateGateway(
        stack,
        sources.gateways.store.get(stack.id),
        inputs,
        settings,
        liveScheme,
      );
  }
}

/** Without an owner, present or leaving, a stack is none of our business, and AWS is not asked about it. */
export const hasOwners = ({ owners, leaving }: Desired): boolean =>
  owners.length + leaving.length > 0;

const stacksOfService = (service: Service, sources: Sources, settings: Settings): Stack[] =>
  sources.kinds.includes('service') &&
  (isClaimed(service, settings.services) || hasFinalizer(service, serviceFinalizer))
    ? [{ family: 'service', id: keyOf(service) }]
    : [];

const stacksOfIngress = (ingress: Ingress): Stack[] =>
  stackIdsOf(ingress).map((id) => ({ family: 'ingress', id }));

const stacksOfGateway = (id: string): Stack[] => [
  { family: 'gateway-alb', id },
  { family: 'gateway-nlb', id },
];

const stacksOfRoutes = (sources: Sources, index: string, value: string): Stack[] =>
  sources.routes
    .flatMap(({ store }) => store.by(index, value))
    .flatMap(gatewaysOfRoute)
    .flatMap(stacksOfGateway);

/** Every stack that an object may stand for. Most that are not ours turn out to have no owner. */
export function possibleStacks(sources: Sources, settings: Settings): Stack[] {
  const stacks = [
    ...sources.services.store
      .values()
      .flatMap((service) => stacksOfService(service, sources, settings)),
    ...sources.ingresses.store.values().flatMap(stacksOfIngress),
    ...sources.gateways.store.keys().flatMap(stacksOfGateway),
  ];
  return [...new Map(stacks.map((stack) => [stackKey(stack), stack])).values()];
}

/** Calls `wake` for each stack that a change may concern, until `signal` aborts. */
export function followSources(
  sources: Sources,
  settings: Settings,
  wake: (stack: Stack) => void,
  signal: AbortSignal,
): void {
  const follow = <T extends Cached>(
    source: { onChange(listener: (versions: T[]) => void, signal: AbortSignal): void },
    stacksOf: (object: T) => Stack[],
  ): void =>
    source.onChange(
      (versions) => versions.flatMap(stacksOf).forEach((stack) => wake(stack)),
      signal,
    );
  const allIngresses = (): Stack[] => sources.ingresses.store.values().flatMap(stacksOfIngress);
  const allGateways = (): Stack[] => sources.gateways.store.keys().flatMap(stacksOfGateway);
  const inNamespace = ({ metadata }: Cached): Stack[] =>
    stacksOfRoutes(sources, 'namespace', metadata.namespace ?? metadata.name);

  follow(sources.services, (service: Service) => [
    ...stacksOfService(service, sources, settings),
    ...sources.ingresses.store.by('service', keyOf(service)).flatMap(stacksOfIngress),
    ...stacksOfRoutes(sources, 'service', keyOf(service)),
  ]);
  follow(sources.ingresses, stacksOfIngress);
  follow(sources.ingressClasses, allIngresses);
  follow(sources.ingressClassParams, allIngresses);
  follow(sources.gateways, (gateway) => stacksOfGateway(keyOf(gateway)));
  for (const routes of sources.routes)
    routes.onChange(
      (versions) =>
        versions
          .flatMap(gatewaysOfRoute)
          .flatMap(stacksOfGateway)
          .forEach((stack) => wake(stack)),
      signal,
    );
  follow(sources.gatewayClasses, allGateways);
  follow(sources.balancerConfigs, allGateways);
  sources.groupConfigs.onChange((versions) => {
    // One that names no Service is some Gateway's default.
    for (const stack of versions.flatMap((config) =>
      config.spec?.targetReference ? inNamespace(config) : allGateways(),
    ))
      wake(stack);
  }, signal);
  follow(sources.grants, inNamespace);
  follow(sources.namespaces, inNamespace);
}
