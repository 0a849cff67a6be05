import type { AwsApi, AwsCommand } from '../../../src/aws/api/client.ts';
import { AwsError } from '../../../src/aws/api/errors.ts';
import type { Account } from '../../aws/account.ts';
import { Cloud } from '../../aws/cloud.ts';
import { ec2Actions } from '../../aws/ec2.ts';
import { elbv2Actions } from '../../aws/elbv2.ts';
import { securityGroupActions } from '../../aws/security-groups.ts';
import { Refusal } from '../../aws/wire.ts';
import { copy } from '../memory-server.ts';
import type { SimulatedProcess } from '../process.ts';

const actions = { ...elbv2Actions, ...ec2Actions, ...securityGroupActions };

/** The stand-in's actions without the SDK and the wire. `onWrite` wraps each one that changes. */
export function simulatedAws(
  account: Account,
  process: SimulatedProcess,
  onWrite: (write: () => object) => object,
): AwsApi {
  const context = { cloud: new Cloud(), account, principal: undefined as never };
  return {
    send<Output>(_: unknown, command: AwsCommand<Output>): Promise<Output> {
      const action = (command as unknown as { schema: string[] }).schema[2] ?? '';
      const input = copy(command.input);
      const run = (): object => {
        const serve = actions[action];
        if (!serve) throw new Error(`the stand-in does not serve ${action}`);
        try {
          return copy(serve(input as never, context));
        } catch (error) {
          throw error instanceof Refusal ? new AwsError(action, error.code, error.message) : error;
        }
      };
      return process.call({
        to: 'aws',
        describe: () => `${action} ${JSON.stringify(input)}`,
        effect: () => (action.startsWith('Describe') ? run() : onWrite(run)) as Output,
        noAnswer: () => new AwsError(action, 'ECONNRESET', 'no answer', true),
        refusal: () => new AwsError(action, 'Throttling', 'Rate exceeded'),
      });
    },
  };
}
