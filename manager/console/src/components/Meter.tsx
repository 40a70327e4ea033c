import { amount } from "../format";

interface Props {
  resource: string;
  flavor?: string;
  reserved: number;
  nominal: number;
  note?: string;
}

/** Quota in use. What lies beyond the nominal quota is borrowed, and has another colour. */
export function Meter({ resource, flavor, reserved, nominal, note }: Props) {
  const share = (value: number) => ({
    width: `${(100 * value) / (Math.max(nominal, reserved) || 1)}%`,
  });
  const text = `${amount(reserved, resource)} of ${amount(nominal, resource)}`;
  return (
    <div className="meter">
      <span className="meter-name">
        {resource} {flavor && <span className="tag">{flavor}</span>}
      </span>
      <span className="meter-amount">
        {note && <span className="meter-note">{note}</span>}
        <b>{amount(reserved, resource)}</b> of {amount(nominal, resource)}
      </span>
      <div
        className="meter-track"
        role="meter"
        aria-label={flavor ? `${resource} of ${flavor}` : resource}
        aria-valuenow={reserved}
        aria-valuemax={Math.max(nominal, reserved)}
        aria-valuetext={text}
      >
        <div className="meter-own" style={share(Math.min(reserved, nominal))} />
        {reserved > nominal && <div className="meter-borrowed" style={share(reserved - nominal)} />}
      </div>
    </div>
  );
}
