import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { controllerCommand } from './controller.ts';
import { explainCommand } from './explain.ts';
import { planCommand } from './plan.ts';
import { statusCommand } from './status.ts';

export function createProgram(): Command {
  return new Command('fairlead')
    .description('Gets traffic into Kubernetes clusters on bare metal, AWS and Hetzner.')
    .version(manifest.version)
    .addCommand(controllerCommand())
    .addCommand(explainCommand())
    .addCommand(planCommand())
    .addCommand(statusCommand());
}
