/* Dates and time zones. A `local` is seconds from 1970 on a zone's clocks. Days and months are numbered from 1 March
   of a year before any time, so that they are never negative and a leap day ends its year. */
enum { cl_years_to_0 = 320000, cl_days_to_1970 = cl_years_to_0 / 400 * 146097 + 719468 };

/* A calendar::Zone::Table. Where a function takes a pointer to one, 0 is UTC. */
typedef struct cl_zone {
  cl_i64 begin, end;
  int repeats, bucket_shift;
  const unsigned short* buckets;
  const cl_i64 *ends, *local_ends;
  const cl_i32* offsets;
} cl_zone;

CL_INLINE cl_i64 cl_offset(const cl_zone* zone, const cl_i64* ends, cl_i64 second) {
  const cl_i64 era = 146097 * (cl_i64)86400;
  if (!zone->repeats) {
    second = second > zone->end ? zone->end : second;
  } else if (CL_RARELY(second > zone->end)) {
    second = zone->end - era + (second - zone->end) % era;
  }
  cl_size period = zone->buckets[(second > zone->begin ? second - zone->begin : 0) >> zone->bucket_shift];
  period += second >= ends[period];
  while (CL_RARELY(second >= ends[period])) ++period;
  return zone->offsets[period];
}

CL_INLINE cl_i64 cl_local(const cl_zone* zone, cl_i64 time) {
  const cl_i64 second = cl_divide_i64(time, 1000000);
  return zone ? second + cl_offset(zone, zone->ends, second) : second;
}

/* This and the others that set a `result` return whether no time can hold it. */
CL_INLINE int cl_from_local(const cl_zone* zone, cl_i64 local, cl_i64 microseconds, cl_i64* result) {
  const cl_i64 second = zone ? local - cl_offset(zone, zone->local_ends, local) : local;
  const __int128 time = (__int128)second * 1000000 + microseconds;
  *result = (cl_i64)time;
  return time != *result;
}

CL_INLINE cl_u64 cl_second_number(cl_i64 local) { return local + cl_days_to_1970 * (cl_i64)86400; }
CL_INLINE cl_u32 cl_day_number(cl_i64 local) { return cl_second_number(local) / 86400; }
CL_INLINE cl_u32 cl_clock(cl_i64 local) { return cl_second_number(local) % 86400; }
CL_INLINE cl_i64 cl_midnight(cl_u32 day) { return ((cl_i64)day - cl_days_to_1970) * 86400; }

typedef struct cl_date {
  cl_u32 year, month, day; /* The last two count from 0 in the one before. */
} cl_date;

/* In quarters of a day, a century is 146097 long and a year within it 1461; five months from March on take 153 days. */
CL_INLINE cl_date cl_date_of(cl_u32 day) {
  const cl_u32 quarters = 4 * day + 3;
  const cl_u32 in_century = quarters % 146097 | 3;
  const cl_u32 fifths = in_century % 1461 / 4 * 5 + 2;
  return (cl_date){quarters / 146097 * 100 + in_century / 1461, fifths / 153, fifths % 153 / 5};
}

CL_INLINE cl_u32 cl_day_of(cl_u32 year, cl_u32 month) {
  return year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5;
}

/* The first day of the day's week, and so on. */
CL_INLINE cl_u32 cl_start_of_day(cl_u32 day) { return day; }
CL_INLINE cl_u32 cl_start_of_week(cl_u32 day) { return day - (day + 2) % 7; }
CL_INLINE cl_u32 cl_start_of_month(cl_u32 day) { return day - cl_date_of(day).day; }
CL_INLINE cl_u32 cl_start_of_year(cl_u32 day) {
  const cl_date date = cl_date_of(day);
  return cl_day_of(date.year - (date.month < 10), 10);
}

CL_INLINE cl_i64 cl_year(cl_i64 local) {
  const cl_date date = cl_date_of(cl_day_number(local));
  return (cl_i64)date.year + (date.month >= 10) - cl_years_to_0;
}
CL_INLINE cl_i64 cl_month(cl_i64 local) {
  const cl_u32 month = cl_date_of(cl_day_number(local)).month;
  return month >= 10 ? month - 9 : month + 3;
}
CL_INLINE cl_i64 cl_day(cl_i64 local) { return cl_date_of(cl_day_number(local)).day + 1; }
CL_INLINE cl_i64 cl_hour(cl_i64 local) { return cl_clock(local) / 3600; }
CL_INLINE cl_i64 cl_minute(cl_i64 local) { return cl_second_number(local) / 60 % 60; }
CL_INLINE cl_i64 cl_second(cl_i64 local) { return cl_second_number(local) % 60; }
CL_INLINE cl_i64 cl_weekday(cl_i64 local) { return cl_day_number(local) - cl_start_of_week(cl_day_number(local)); }
CL_INLINE cl_i64 cl_week(cl_i64 local) {
  const cl_u32 thursday = cl_start_of_week(cl_day_number(local)) + 3;
  return (thursday - cl_start_of_year(thursday)) / 7 + 1;
}

CL_INLINE int cl_add_days(const cl_zone* zone, cl_i64 time, cl_i64 days, cl_i64* result) {
  if (days < -2 * cl_days_to_1970 || days > 2 * cl_days_to_1970) return 1;
  return cl_from_local(zone, cl_local(zone, time) + days * 86400, cl_modulo_i64(time, 1000000), result);
}

CL_INLINE int cl_add_months(const cl_zone* zone, cl_i64 time, cl_i64 months, cl_i64* result) {
  const cl_i64 local = cl_local(zone, time);
  const cl_date date = cl_date_of(cl_day_number(local));
  const cl_u64 sum = (cl_u64)months + date.year * 12 + date.month;
  if (sum > 2 * 12 * cl_years_to_0) return 1;
  const cl_u32 month = sum, day = cl_day_of(month / 12, month % 12) + date.day;
  const cl_u32 last = cl_day_of((month + 1) / 12, (month + 1) % 12) - 1;
  return cl_from_local(zone, cl_midnight(day < last ? day : last) + cl_clock(local), cl_modulo_i64(time, 1000000),
                       result);
}
