import type { Input } from "../api/client";
import { usePolled } from "../api/polling";
import type { Manifests } from "../api/types";
import { CopyButton } from "../components/Command";
import { Card } from "../components/Layout";
import { Loaded, Warning } from "../components/States";

export function ManifestsTab({ input }: { input: Input }) {
  return (
    <Loaded from={usePolled<Manifests>("manifests", input, 10)} what="the YAML">
      {({ manifests, problem }) => (
        <>
          {problem && <Warning>{problem}</Warning>}
          <div className="manifests">
            {manifests.map(({ kind, name, yaml }) => (
              <Card
                key={kind}
                title={`${kind} ${name}`}
                aside={<CopyButton text={yaml} label={`Copy the ${kind}`} />}
              >
                <pre>{yaml}</pre>
              </Card>
            ))}
          </div>
        </>
      )}
    </Loaded>
  );
}
