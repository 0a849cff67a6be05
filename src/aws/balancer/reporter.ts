import type { Clock } from '../../kube/clock.ts';
import type { Recorder } from '../../kube/events.ts';
import { messageOfProblem, standingOf } from './findings.ts';
import type { Standing } from './findings.ts';
import { gatewayStatus, routeParents, state, withAll } from './gateway/status.ts';
import type { DesiredGateway } from './gateway/translate.ts';
import type { Gateway } from './gateway/types.ts';
import { isHeld } from './model.ts';
import type { Desired, Member } from './model.ts';
import { isDeleting } from './objects.ts';
import type { Cached, Ingress, Service } from './objects.ts';
import { finalizerOf, stackKey } from './stack.ts';
import type { Survey } from './survey.ts';
import type { Writer } from './writer.ts';

export const readyCondition = 'fairlead.dev/Ready';
/** Events expire after an hour, so a lasting problem is told again before that. */
const repeatMs = 30 * 60_000;

const isGateway = (desired: Desired): desired is DesiredGateway => 'listeners' in desired;

/** Tells the objects of a stack how it stands, in events and in their status. */
export class Reporter {
  readonly #told = new Map<string, Map<string, number>>();

  constructor(private readonly parts: { writer: Writer; events: Recorder; clock: Clock }) {}

  /** `survey` is undefined when AWS could not be read, and addresses then stay as they are. */
  async report(desired: Desired, findings: Member[], survey: Survey | undefined): Promise<void> {
    const { writer, clock } = this.parts;
    this.#tell(stackKey(desired.stack), findings);
    const problemsOf = (object: Cached) =>
      findings.find((finding) => finding.object === object)?.problems ?? [];
    for (const { object } of desired.owners) {
      const problems = problemsOf(object);
      const standing = standingOf(problems, survey);
      if (isGateway(desired)) {
        await writer.status(object as Gateway, (gateway) =>
          gatewayStatus(gateway, desired, standing, clock),
        );
      } else if (object.resource.kind === 'Service')
        await this.#reportService(object as Service, standing);
      // A held Ingress may have no rules on its group's balancer, so DNS should not be sent there.
      else if (!isHeld(problems))
        await writer.status(object as Ingress, (ingress) => addressOf(ingress, standing));
    }
    if (!isGateway(desired)) return;
    for (const verdict of desired.routes) {
      await writer.status(verdict.object, (route) => {
        const parents = routeParents(
          route,
          desired.stack,
          { ...verdict, problems: problemsOf(verdict.object) },
          clock,
        );
        return parents.length + (route.status?.parents?.length ?? 0) > 0 ? { parents } : {};
      });
    }
  }

  /** Lets go of an object that has nothing left in the stack. */
  async release(object: Cached, desired: Desired): Promise<void> {
    const { writer } = this.parts;
    const finalizer = finalizerOf(desired.stack);
    await writer.status(object as Ingress & Pick<Gateway, 'status'>, ({ metadata, status }) => {
      const movedOn = metadata.finalizers?.some(
        (other) => other !== finalizer && /(ingress|gateway)\.k8s\.aws\//.test(other),
      );
      if (isDeleting({ metadata }) || movedOn) return {};
      const isOurs = (name = ''): boolean => /\.elb\.([\w-]+\.)?amazonaws\.com(\.cn)?$/.test(name);
      const others = status?.conditions?.filter(({ type }) => type !== readyCondition) ?? [];
      return {
        ...(isOurs(status?.loadBalancer?.ingress?.[0]?.hostname) && {
          loadBalancer: { ingress: null },
        }),
        ...(isOurs(status?.addresses?.[0]?.value) && { addresses: null }),
        ...(others.length < (status?.conditions?.length ?? 0) && { conditions: others }),
      };
    });
    await writer.removeFinalizer(object, finalizer);
  }

  forget(stack: string): void {
    this.#told.delete(stack);
  }

  async #reportService(service: Service, standing: Standing): Promise<void> {
    const { writer, clock } = this.parts;
    await writer.status(service, (current) => {
      // The API server takes an address only from this type.
      if (current.spec.type !== 'LoadBalancer') return {};
      const ready = { ...state('Ready', standing.fault), type: readyCondition };
      return {
        ...addressOf(current, standing),
        conditions: withAll(current.status?.conditions, [ready], service, clock),
      };
    });
  }

  #tell(stack: string, findings: Member[]): void {
    const { events, clock } = this.parts;
    const told = new Map<string, number>();
    for (const { object, problems } of findings) {
      for (const problem of problems) {
        const key = `${object.metadata.uid} ${problem.message}`;
        const last = this.#told.get(stack)?.get(key) ?? -Infinity;
        const due = clock.elapsed() - last >= repeatMs;
        told.set(key, due ? clock.elapsed() : last);
        const type = problem.reason === 'StillInUse' ? 'normal' : 'warning';
        if (due)
          events[type](object.resource, object.metadata, problem.reason, messageOfProblem(problem));
      }
    }
    if (told.size > 0) this.#told.set(stack, told);
    else this.#told.delete(stack);
  }
}

function addressOf({ status }: Service | Ingress, { dnsName }: Standing): Record<string, unknown> {
  const [first, ...rest] = status?.loadBalancer?.ingress ?? [];
  // The original adds ports to the entry, which are no reason to rewrite it.
  if (!dnsName || (first?.hostname === dnsName && rest.length === 0)) return {};
  return { loadBalancer: { ingress: [{ hostname: dnsName }] } };
}
