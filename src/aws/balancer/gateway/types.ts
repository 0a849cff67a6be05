/** The parts of the Gateway API that we read. */
import type { Condition } from '../../../kube/conditions.ts';
import type { LabelSelector } from '../../../kube/selector.ts';
import type { Cached } from '../objects.ts';

export const gatewayGroup = 'gateway.networking.k8s.io';

export const familyOfController: Record<string, 'gateway-alb' | 'gateway-nlb' | undefined> = {
  'gateway.k8s.aws/alb': 'gateway-alb',
  'gateway.k8s.aws/nlb': 'gateway-nlb',
};

export interface Reference {
  group?: string;
  kind?: string;
  namespace?: string;
  name: string;
}

export interface GatewayClass extends Cached {
  spec: { controllerName: string; parametersRef?: Reference };
  status?: { conditions?: Condition[] };
}

export interface GatewayListener {
  name: string;
  port: number;
  protocol: string;
  hostname?: string;
  tls?: { mode?: string; certificateRefs?: Reference[]; options?: object };
  allowedRoutes?: {
    kinds?: { group?: string; kind: string }[];
    namespaces?: { from?: string; selector?: LabelSelector };
  };
}

export interface ListenerStatus {
  name: string;
  attachedRoutes: number;
  supportedKinds?: { group: string; kind: string }[];
  conditions: Condition[];
}

export interface Gateway extends Cached {
  spec: {
    gatewayClassName: string;
    listeners: GatewayListener[];
    infrastructure?: { parametersRef?: Reference };
    allowedListeners?: { namespaces?: { from?: string } };
  };
  status?: {
    addresses?: { type?: string; value: string }[];
    conditions?: Condition[];
    listeners?: ListenerStatus[];
  };
}

export interface ParentRef extends Reference {
  sectionName?: string;
  port?: number;
}

export interface BackendRef extends Reference {
  port?: number;
  weight?: number;
  filters?: object[];
}

export interface NamedMatch {
  type?: string;
  name: string;
  value: string;
}

export interface HttpMatch {
  path?: { type?: string; value?: string };
  method?: string;
  headers?: NamedMatch[];
  queryParams?: NamedMatch[];
}

export interface Redirect {
  scheme?: string;
  hostname?: string;
  port?: number;
  statusCode?: number;
  path?: { type: string; replaceFullPath?: string };
}

export interface RouteRule {
  backendRefs?: BackendRef[];
  matches?: HttpMatch[];
  filters?: { type: string; requestRedirect?: Redirect }[];
}

export interface ParentStatus {
  parentRef: ParentRef;
  controllerName: string;
  conditions?: Condition[];
}

/** A route of any kind. */
export interface Route extends Cached {
  spec: { parentRefs?: ParentRef[]; hostnames?: string[]; rules?: RouteRule[] };
  status?: { parents?: ParentStatus[] };
}

export interface ReferenceGrant extends Cached {
  spec: {
    from: { group: string; kind: string; namespace: string }[];
    to: { group: string; kind: string; name?: string }[];
  };
}

/** The key of the Gateway that a route's parent reference names, if it names one. */
export function gatewayKeyOf(
  route: Route,
  { group = gatewayGroup, kind = 'Gateway', namespace, name }: ParentRef,
): string | undefined {
  if (group !== gatewayGroup || kind !== 'Gateway') return undefined;
  return `${namespace ?? route.metadata.namespace ?? ''}/${name}`;
}
