import { counter, gauge } from '../kube/metrics.ts';
import type { Runtime } from '../kube/runtime.ts';
import type { Pace } from './api/pace.ts';
import { Projects } from './api/project.ts';
import { RobotClient } from './api/robot.ts';
import { httpTransport } from './api/transport.ts';
import type { Transport } from './api/transport.ts';
import type { Environment } from './environment.ts';

export interface Clients {
  environment: Environment;
  projects: Projects;
  robot: RobotClient;
}

type Wrapper = (transport: Transport, api: 'cloud' | 'robot') => Transport;

export function createClients(
  environment: Environment,
  pace: Pace,
  wrap: Wrapper,
  connect = httpTransport,
): Clients {
  const { cloudEndpoint, robotEndpoint, robotCacheMs } = environment;
  return {
    environment,
    projects: new Projects(wrap(connect(cloudEndpoint), 'cloud'), pace),
    robot: new RobotClient(wrap(connect(robotEndpoint), 'robot'), pace, robotCacheMs),
  };
}

/** For the commands that must change nothing. */
export const readOnly: Wrapper = (transport) => (request, signal) => {
  if (request.method !== 'GET') throw new Error('this command only reads');
  return transport(request, signal);
};

/** For the controller: counts requests, and writes only while it leads. */
export function supervised(runtime: Runtime): Wrapper {
  const requests = counter(runtime.metrics, {
    name: 'fairlead_hetzner_requests_total',
    help: "Requests to Hetzner's APIs. The code is 0 when no reply came.",
    labelNames: ['api', 'method', 'code'],
  });
  const remaining = gauge(runtime.metrics, {
    name: 'fairlead_hetzner_rate_limit_remaining',
    help: 'Requests left in the budget of the project that answered last.',
    labelNames: ['api'],
  });
  return (transport, api) => async (request, signal) => {
    const { method } = request;
    if (method !== 'GET') runtime.assertLeading();
    let code = 0;
    try {
      const reply = await transport(request, signal);
      code = reply.status;
      const left = Number(reply.headers['ratelimit-remaining']);
      if (left >= 0) remaining.set({ api }, left);
      return reply;
    } finally {
      requests.inc({ api, method, code });
    }
  };
}
