-- SPDX-License-Identifier: Apache-2.0
-- Sends the bytes that a packet selects, one a clock, and keeps the frame's CRC-32.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;

entity observer_sender is
  port (
    clk_i     : in    std_ulogic;
    rst_i     : in    std_ulogic;
    valid_i   : in    std_ulogic;
    ready_o   : out   std_ulogic;
    packet_i  : in    packet_t;
    head_i    : in    octet_t;
    master_i  : in    std_ulogic_vector(3 downto 0);
    value_i   : in    word_t;
    address_i : in    std_ulogic_vector(31 downto 1);
    delta_i   : in    std_ulogic_vector(EPOCH_BITS - 1 downto 0);
    -- These two are not copied: they hold their values until the next packet is taken.
    frame_i    : in    std_ulogic_vector(15 downto 0);
    epoch_i    : in    std_ulogic_vector(63 - EPOCH_BITS downto 0);
    tx_data_o  : out   octet_t;
    tx_valid_o : out   std_ulogic;
    tx_ready_i : in    std_ulogic;
    idle_o     : out   std_ulogic
  );
end entity observer_sender;

architecture rtl of observer_sender is

  -- What shifting `low` out of the CRC register adds to the rest of it.

  function remainder (low : octet_t) return word_t is
    constant POLYNOMIAL : word_t := x"EDB88320";
    variable term       : word_t := POLYNOMIAL;
    variable sum        : word_t := (others => '0');
  begin
    for n in 7 downto 0 loop
      if low(n) = '1' then
        sum := sum xor term;
      end if;
      if term(0) = '1' then
        term := ('0' & term(31 downto 1)) xor POLYNOMIAL;
      else
        term := '0' & term(31 downto 1);
      end if;
    end loop;
    return sum;
  end function remainder;

  function part (field : std_ulogic_vector; n : natural) return octet_t is
  begin
    return octet_t(resize(shift_right(unsigned(field), 8 * n), 8));
  end function part;

  constant GROUP_BYTES : positive := packet_t'length / 4;
  constant NO_BYTES    : packet_t := (others => '0');
  constant LAST_BYTE   : packet_t := (AT_DELTA => '1', others => '0');

  signal pending : packet_t := (others => '0');
  signal less    : unsigned(packet_t'length downto 0); -- It borrows if no byte is pending.
  signal rest    : packet_t;
  signal head    : octet_t  := x"00";
  signal master  : std_ulogic_vector(master_i'range);
  signal value   : word_t;
  signal address : std_ulogic_vector(address_i'range);
  signal delta   : std_ulogic_vector(delta_i'range);

  signal data     : octet_t    := x"00";
  signal valid    : std_ulogic := '0';
  signal checking : std_ulogic := '0'; -- The byte on offer comes from the CRC.
  signal crc      : word_t;
  signal moving   : std_ulogic;
  signal ending   : std_ulogic := '1'; -- No byte is pending, or only the commonest last one.
  signal ready    : std_ulogic;

begin

  moving <= tx_ready_i or not valid;
  less   <= unsigned('0' & pending) - 1;
  rest   <= pending and packet_t(less(packet_t'range));
  ready  <= moving and ending;

  choose : process (clk_i) is
    variable candidate : octet_t;
    variable in_group : octet_t;
    variable chosen : octet_t;
  begin
    if rising_edge(clk_i) then
      -- The first pending byte of the first group that has one: a single chain is too slow.
      for n in packet_t'range loop
        if n >= AT_EPOCH then
          candidate := part(epoch_i, n - AT_EPOCH);
        elsif n >= AT_SEQUENCE then
          candidate := part(frame_i, n - AT_SEQUENCE);
        elsif n >= AT_SYNC then
          candidate := octet(SYNC_0) when n = AT_SYNC else octet(SYNC_1);
        elsif n >= AT_CLOSE then
          candidate := octet(HEAD_CLOSE); -- In the bytes that follow, the CRC takes its place.
        elsif n >= AT_DELTA then
          candidate := (pending(n + 1) and to_logic(n + 1 < AT_CLOSE)) &
                       part(delta srl (7 * (n - AT_DELTA)), 0)(6 downto 0);
        elsif n >= AT_ADDRESS then
          candidate := part(address, n - AT_ADDRESS);
        elsif n >= AT_VALUE then
          candidate := part(value, n - AT_VALUE);
        else
          candidate := head when n = AT_HEAD else "0000" & master;
        end if;
        if n mod GROUP_BYTES = GROUP_BYTES - 1 or pending(n) = '1' then
          in_group := candidate;
        end if;
        if n mod GROUP_BYTES = 0 then
          if n + GROUP_BYTES = packet_t'length or
             (or pending(n + GROUP_BYTES - 1 downto n)) = '1' then
            chosen := in_group;
          end if;
        end if;
      end loop;

      if moving = '1' then
        pending  <= rest;
        ending   <= to_logic((rest and not LAST_BYTE) = NO_BYTES);
        data     <= chosen;
        valid    <= not less(less'high);
        checking <= pending(AT_SYNC - 1) and not pending(AT_CLOSE);
      end if;
      if ready = '1' then
        ending  <= not valid_i;
        head    <= head_i;
        master  <= master_i;
        value   <= value_i;
        address <= address_i;
        delta   <= delta_i;
      end if;
      if ready = '1' and valid_i = '1' then
        pending <= packet_i;
      end if;

      if rst_i = '1' then
        pending <= (others => '0');
        ending  <= '1';
        valid   <= '0';
      end if;
    end if;
  end process choose;

  -- Sending the CRC shifts ones in, which readies it for the next frame.
  check_sum : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if valid = '1' and tx_ready_i = '1' then
        crc <= (x"00" & crc(31 downto 8)) xor
               remainder((crc(7 downto 0) xor data) and not checking);
        if checking = '1' then
          crc(31 downto 24) <= x"FF";
        end if;
      end if;

      if rst_i = '1' then
        crc <= (others => '1');
      end if;
    end if;
  end process check_sum;

  ready_o    <= ready;
  tx_data_o  <= not crc(7 downto 0) when checking = '1' else
                data;
  tx_valid_o <= valid;
  idle_o     <= to_logic(pending = NO_BYTES) and not valid;

end architecture rtl;
