// What the console reads of the API's answers.

type Measure = "amount" | "units" | "orders";
type Usage = Record<Measure, number>;

interface Campaign {
  name: string;
  state: string;
  currency?: string;
  limits: Record<string, Partial<Usage>>;
  starts_at?: string;
  ends_at?: string;
  day_offset: string;
  spent: Usage;
  held: Usage;
  available: Record<Measure, number | null>;
  available_today: Record<Measure, number | null>;
  overdraft: Usage;
  grants: number;
  refusals: Record<string, number>;
  created_at: string;
  now: string;
}

interface Order {
  order: string;
  state: string;
  subject?: string;
  amount: number;
  units: number;
  refunded_amount?: number;
  charged_at: string;
  expires_at?: string;
}

interface Entry {
  seq: number;
  time: string;
  kind: string;
  amount: number;
  units: number;
}

interface Subject {
  subject: string;
  used: Usage;
  orders: Order[];
  next?: string;
}
