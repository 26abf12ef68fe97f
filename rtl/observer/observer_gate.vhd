-- SPDX-License-Identifier: Apache-2.0
-- Decides what enters the buffer, and counts what does not.
--
-- Once the buffer is full, records are dropped until it is half empty, so gaps are few and what
-- lies between them is whole. The buffer keeps room beyond full_i for the entries made here.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;

entity observer_gate is
  port (
    clk_i        : in    std_ulogic;
    rst_i        : in    std_ulogic;
    tick_i       : in    std_ulogic;
    finished_i   : in    std_ulogic;
    full_i       : in    std_ulogic;
    roomy_i      : in    std_ulogic;
    bus_kind_i   : in    kind_t;
    bus_value_i  : in    word_t;
    write_kind_i : in    kind_t := KIND_NONE;
    core_kind_i  : in    kind_t;
    push_o       : out   std_ulogic;
    bus_kind_o   : out   kind_t;
    bus_value_o  : out   word_t;
    write_kind_o : out   kind_t;
    core_kind_o  : out   kind_t
  );
end entity observer_gate;

architecture rtl of observer_gate is

  signal lost      : unsigned(32 downto 0) := (others => '0'); -- The top bit sticks.
  signal dropping  : std_ulogic            := '0';
  signal reporting : std_ulogic            := '0';             -- This cycle's entry is the count.
  signal tick_due  : std_ulogic            := '0';
  signal ended     : std_ulogic            := '0';
  signal bus_hit   : std_ulogic;
  signal write_hit : std_ulogic;
  signal core_hit  : std_ulogic;
  signal hit       : std_ulogic;
  signal admit     : std_ulogic;
  signal send_tick : std_ulogic;
  signal send_end  : std_ulogic;

begin

  bus_hit   <= to_logic(bus_kind_i /= KIND_NONE);
  write_hit <= to_logic(write_kind_i /= KIND_NONE);
  core_hit  <= to_logic(core_kind_i /= KIND_NONE);
  hit       <= bus_hit or write_hit or core_hit;

  admit     <= hit and not (full_i or dropping);
  send_end  <= finished_i and not (dropping or ended);
  send_tick <= tick_due and not (hit or full_i or dropping or finished_i);

  count : process (clk_i) is
    variable more : unsigned(1 downto 0);
  begin
    if rising_edge(clk_i) then
      more := ((bus_hit and core_hit) or (write_hit and (bus_hit or core_hit))) &
              (bus_hit xor write_hit xor core_hit);
      if reporting = '1' then
        -- Records that coincide with the count's entry go into the next count.
        lost     <= resize(more, lost'length);
        dropping <= hit;
      elsif hit = '1' and admit = '0' then
        lost     <= (lost + more) or (lost(32) & x"00000000");
        dropping <= '1';
      end if;
      reporting <= dropping and not reporting and (roomy_i or finished_i);

      tick_due <= (tick_due or tick_i) and not send_tick;
      ended    <= ended or send_end;

      if rst_i = '1' then
        lost      <= (others => '0');
        dropping  <= '0';
        reporting <= '0';
        tick_due  <= '0';
        ended     <= '0';
      end if;
    end if;
  end process count;

  push_o       <= admit or reporting or send_tick or send_end;
  bus_kind_o   <= KIND_LOST when reporting = '1' else
                 KIND_END when finished_i = '1' else
                 KIND_TICK when hit = '0' else
                 bus_kind_i;
  bus_value_o  <= bus_value_i when reporting = '0' else
                 word_t(lost(31 downto 0)) or lost(32);
  write_kind_o <= write_kind_i when reporting = '0' else
 KIND_NONE;
  core_kind_o  <= core_kind_i when reporting = '0' else
                 KIND_NONE;

end architecture rtl;
