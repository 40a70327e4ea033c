// The parts that screens are laid out with.
import { useEffect, type ReactNode } from "react";
import { Link } from "wouter";
import type { Tone } from "./Badge";

export function PageHeader({
  title,
  badge,
  about,
  children,
}: {
  title: string;
  badge?: ReactNode;
  about?: ReactNode;
  children?: ReactNode;
}) {
  useEffect(() => {
    document.title = `${title} · kferry`;
  }, [title]);
  return (
    <header className="page-header">
      <div>
        <div className="row">
          <h1>{title}</h1>
          {badge}
        </div>
        {about && <p className="muted">{about}</p>}
      </div>
      <div className="row">{children}</div>
    </header>
  );
}

export function Card({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ReactNode;
  children: ReactNode;
}) {
  return (
    <section className="card" aria-label={title}>
      <header className="card-header">
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Stat({
  label,
  value,
  detail,
  tone,
  href,
}: {
  label: string;
  value: string;
  detail?: string;
  tone?: Tone;
  href?: string;
}) {
  const content = (
    <>
      <span className="stat-label">
        {tone && <span className={`dot ${tone}`} />}
        {label}
      </span>
      <b>{value}</b>
      {detail && <span className="muted">{detail}</span>}
    </>
  );
  return href ? (
    <Link className="card stat" href={href}>
      {content}
    </Link>
  ) : (
    <div className="card stat" role="group" aria-label={label}>
      {content}
    </div>
  );
}

/** Those without a value are left out. */
export function Facts({ facts }: { facts: [string, ReactNode][] }) {
  return (
    <dl className="facts">
      {facts
        .filter(([, value]) => Boolean(value))
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
