import { useEffect, useId, useRef, type ReactNode } from "react";
import { count } from "../format";

interface Props {
  title: string;
  /** The button that goes ahead. Focus begins on the other, or on a field. */
  confirm?: { label: string; danger?: boolean; disabled?: boolean; run: () => void };
  closeLabel?: string;
  onClose: () => void;
  children: ReactNode;
}

export function Dialog({ title, confirm, closeLabel = "Go back", onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>("input, footer button")?.focus();
    return () => opener?.focus();
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          confirm?.run();
        }}
      >
        <h2 id={id}>{title}</h2>
        <div className="dialog-body">{children}</div>
        <footer>
          <button type="button" onClick={onClose}>
            {closeLabel}
          </button>
          {confirm && (
            <button
              type="submit"
              className={confirm.danger ? "danger" : "primary"}
              disabled={confirm.disabled}
            >
              {confirm.label}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}

const MOST_NAMES = 500;

/** What a dialog is about to touch. */
export function Names({ label, names }: { label: string; names: string[] }) {
  if (names.length === 0) return null;
  return (
    <div>
      <h3>{label}</h3>
      <ul className="names" aria-label={label}>
        {names.slice(0, MOST_NAMES).map((name, index) => (
          <li key={index}>{name}</li>
        ))}
        {names.length > MOST_NAMES && <li>and {count(names.length - MOST_NAMES, "other job")}</li>}
      </ul>
    </div>
  );
}
