-- SPDX-License-Identifier: Apache-2.0
-- The settings as registers that firmware can change, and the interrupt load that one of them sets.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.soc_pkg.all;

entity soc_control is
  generic (
    CLOCK_HZ : positive
  );
  port (
    clk_i    : in    std_ulogic;
    rst_i    : in    std_ulogic;
    write_i  : in    boolean;
    offset_i : in    unsigned(4 downto 0);
    wdata_i  : in    word_t;
    rdata_o  : out   word_t;

    -- The values taken during reset.
    pipeline_i      : in    boolean;
    cache_i         : in    boolean;
    cache_seed_i    : in    word_t;
    wait_states_i   : in    byte_t;
    interrupts_hz_i : in    word_t;

    pipeline_o    : out   boolean;
    cache_o       : out   boolean;
    cache_seed_o  : out   word_t;
    wait_states_o : out   byte_t;
    flush_o       : out   boolean;
    -- Pulses interrupts_hz times in every CLOCK_HZ cycles, or in every cycle if that is fewer.
    load_irq_o : out   boolean
  );
end entity soc_control;

architecture rtl of soc_control is

  constant CLOCK : word_t := to_unsigned(CLOCK_HZ, 32);

  function at_most_clock (rate_hz : word_t) return word_t is
    variable result : word_t;
  begin
    if (rate_hz > CLOCK) then
      result := CLOCK;
    else
      result := rate_hz;
    end if;
    return result;
  end function at_most_clock;

  signal pipeline      : boolean;
  signal cache         : boolean;
  signal cache_seed    : word_t;
  signal wait_states   : byte_t;
  signal interrupts_hz : word_t;
  signal phase         : word_t;
  signal due           : boolean;

begin

  due <= phase >= CLOCK;

  regs : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      phase <= phase + interrupts_hz - CLOCK when due else phase + interrupts_hz;
      if (write_i) then
        pipeline    <= wdata_i(0) = '1' when offset_i = PIPELINE_OFFSET;
        cache       <= wdata_i(0) = '1' when offset_i = CACHE_OFFSET;
        cache_seed  <= wdata_i when offset_i = CACHE_SEED_OFFSET;
        wait_states <= wdata_i(7 downto 0) when offset_i = WAIT_STATES_OFFSET;
        if (offset_i = INTERRUPTS_OFFSET) then
          interrupts_hz <= at_most_clock(wdata_i);
          phase         <= ZERO;
        end if;
      end if;
      if (rst_i = '1') then
        pipeline      <= pipeline_i;
        cache         <= cache_i;
        cache_seed    <= cache_seed_i;
        wait_states   <= wait_states_i;
        interrupts_hz <= at_most_clock(interrupts_hz_i);
        phase         <= ZERO;
      end if;
    end if;
  end process regs;

  rdata_o <= to_word(pipeline) when offset_i = PIPELINE_OFFSET else
             to_word(cache) when offset_i = CACHE_OFFSET else
             cache_seed when offset_i = CACHE_SEED_OFFSET else
             resize(wait_states, 32) when offset_i = WAIT_STATES_OFFSET else
             interrupts_hz when offset_i = INTERRUPTS_OFFSET else
             CLOCK when offset_i = CLOCK_OFFSET else
             ZERO;

  pipeline_o    <= pipeline;
  cache_o       <= cache;
  cache_seed_o  <= cache_seed;
  wait_states_o <= wait_states;
  flush_o       <= write_i and (offset_i = CACHE_OFFSET or offset_i = CACHE_SEED_OFFSET);
  load_irq_o    <= due;

end architecture rtl;
